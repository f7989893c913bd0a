from django.db import models

from attest.history import events


class Counter(models.Model):
    """The one row that every write locks first."""

    revision = models.BigIntegerField(default=0)
    length = models.BigIntegerField(default=0)


class Commit(models.Model):
    """When each revision came into force. Revision 0, the empty register, has no row."""

    revision = models.BigIntegerField(primary_key=True)
    at = models.DateTimeField(db_index=True)


class LogEntryQuerySet(models.QuerySet["LogEntry"]):
    def events(self) -> list[events.Event]:
        return [events.decode(body) for body in self.values_list("body", flat=True)]


class LogEntry(models.Model):
    """An event as it is hashed. The other columns repeat parts of `body`, to search by."""

    position = models.BigIntegerField(primary_key=True)
    body = models.TextField()
    hash = models.BinaryField()
    at = models.DateTimeField()
    kind = models.TextField()
    document = models.TextField()
    owner = models.TextField()
    doc_class = models.TextField()

    objects = LogEntryQuerySet.as_manager()

    class Meta:
        db_table = "history_event"
        indexes = [
            models.Index(fields=["document", "position"], name="event_by_document"),
            models.Index(fields=["at"], name="event_by_time"),
        ]

    def event(self) -> events.Event:
        return events.decode(self.body)


class Tile(models.Model):
    """The root over one run of `signing.TILE_SIZE` events. Only a cache: the rows may be deleted at any time."""

    number = models.BigIntegerField(primary_key=True)
    hash = models.BinaryField()


class SigningKey(models.Model):
    """The one row. It is in the database so that every machine has it, and so that it moves with a backup."""

    seed = models.BinaryField()


class Issued(models.Model):
    """A checkpoint that has been given out, so that someone may hold the log to it."""

    size = models.BigIntegerField(primary_key=True)
    root = models.BinaryField()


class Inspection(models.Model):
    """A day's check of the live log. `problem` is empty if it passed. `published`: its messages are queued."""

    day = models.DateField(primary_key=True)
    size = models.BigIntegerField()
    problem = models.TextField()
    published = models.BooleanField(default=False)
