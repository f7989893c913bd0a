from datetime import datetime
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone


class Schedule(models.IntegerChoices):
    """The minutes from one sync to the next."""

    QUARTER_HOURLY = 15, "Every 15 minutes"
    HOURLY = 60, "Every hour"
    DAILY = 1440, "Every day"
    MANUAL = 0, "Only when asked"


class SourceQuerySet(models.QuerySet["Source"]):
    def named(self, name: str) -> Self:
        """For a name that is not yet validated. PostgreSQL fails on a NUL in a query."""
        return self.filter(name=name) if name.isprintable() else self.none()

    def folders_and_connections(self) -> Self:
        return self.filter(location__gt="")

    def connected(self) -> Self:
        return self.exclude(kind="")

    def due(self, now: datetime) -> Self:
        return self.filter(due_at__lte=now)

    def running(self, now: datetime) -> Self:
        return self.filter(leased_until__gte=now)

    def idle(self, now: datetime) -> Self:
        """Those that no process is syncing."""
        return self.filter(Q(leased_until=None) | Q(leased_until__lt=now))


class Source(models.Model):
    """Somewhere that records come from: a folder, a table, or a connection that Attest syncs by itself."""

    name = models.CharField(max_length=200, unique=True)
    # A folder's path or a connection's address, which keeps two sources of one name apart. It is empty for a table.
    # It is null while the name has only runs, as after a file of past reviews, and anything may still take the name.
    location = models.TextField(blank=True, null=True, default="")  # noqa: DJ001

    config = models.TextField(blank=True)  # an `attest.toml` that was given for it, and goes over any that it holds
    id_prefix = models.TextField(blank=True)  # for a table whose ids are also another's
    layout = models.JSONField(default=dict, blank=True)  # how a table was last read: a `layouts.Layout`
    show_changes = models.BooleanField(default=False)  # whether changed passages of its pages may be stored and shown

    # What an admin entered for a connection. `kind` names its connector, and is empty for any other source.
    kind = models.CharField(max_length=30, blank=True)
    settings = models.JSONField(default=dict, blank=True)
    schedule = models.IntegerField(choices=Schedule, default=Schedule.MANUAL)
    encrypted_secret = models.TextField(blank=True)

    # A connection's next sync, the one under way, and the last.
    due_at = models.DateTimeField(null=True)
    full_sync_requested = models.BooleanField(default=False)
    lease = models.CharField(max_length=32, blank=True)
    leased_until = models.DateTimeField(null=True)
    progress = models.TextField(blank=True)  # the latest word from the run that holds the lease
    synced_at = models.DateTimeField(null=True)  # when the last good run began
    last_error = models.TextField(blank=True)  # empty if the last run was good

    objects = SourceQuerySet.as_manager()

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="source_syncs_only_if_connected",
                condition=~Q(kind="") | Q(encrypted_secret="", due_at=None, lease=""),
            ),
        ]

    @property
    def is_connected(self) -> bool:
        return bool(self.kind)

    def sync_status(self, now: datetime) -> str:
        if self.leased_until and self.leased_until >= now:
            return "running"
        if self.due_at and self.due_at <= now:
            return "waiting"
        if self.last_error:
            return "failed"
        return "ok"


class SyncState(models.Model):
    """What a connector remembers from its last good run. It can run to megabytes, so it has a row of its own."""

    source = models.OneToOneField(Source, models.CASCADE, primary_key=True, related_name="sync_state")
    json = models.TextField()


class SourceRun(models.Model):
    """How a sync, an import or an upload went. A run with neither `result` nor `error` found nothing new."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="runs")
    at = models.DateTimeField(default=timezone.now)
    by = models.TextField()
    result = models.TextField(blank=True)
    error = models.TextField(blank=True)
    problems = models.JSONField(default=list)  # the first of `problem_count`
    problem_count = models.IntegerField(default=0)
    notes = models.JSONField(default=list)  # the first of the summary's
