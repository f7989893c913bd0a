from datetime import datetime

from django.db import models
from django.utils import timezone

from attest.accounts.models import Person


class UploadState(models.TextChoices):
    PREVIEW = "preview"
    CONFIRMED = "confirmed"
    IMPORTED = "imported"


class Upload(models.Model):
    """A table on its way in. It is kept here because web workers and background workers share nothing else."""

    person = models.ForeignKey(Person, models.CASCADE, related_name="+")
    name = models.CharField(max_length=255)
    at = models.DateTimeField(default=timezone.now)  # when it was uploaded, or last changed its state
    state = models.CharField(max_length=10, choices=UploadState, default=UploadState.PREVIEW)

    # What was confirmed. An import that fails returns the upload to its preview, with these.
    source_name = models.CharField(max_length=200, blank=True)
    choices = models.JSONField(default=dict, blank=True)  # an `uploads.actions.ImportChoices`
    log_length = models.BigIntegerField(default=0)  # at that moment, to tell later whether anything was changed

    # The import, and the worker that has it.
    attempts = models.PositiveSmallIntegerField(default=0)
    lease = models.CharField(max_length=32, blank=True)
    leased_until = models.DateTimeField(null=True)
    progress = models.TextField(blank=True)
    result = models.TextField(blank=True)
    error = models.TextField(blank=True)

    def is_running(self, now: datetime) -> bool:
        return self.leased_until is not None and self.leased_until >= now


class UploadChunk(models.Model):
    """A part of an upload's bytes."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="chunks")
    data = models.BinaryField()


class OwnerMatch(models.Model):
    """The owner that an admin gave for a name in a table, so that next month's table is read the same way."""

    name = models.CharField(max_length=254, primary_key=True)
    owner = models.CharField(max_length=254)
