from datetime import datetime
from typing import Self

from django.db import models
from django.db.models import Q
from django.utils import timezone


class Kind(models.TextChoices):
    GIT = "git", "Git repository"
    CONFLUENCE_CLOUD = "confluence_cloud", "Confluence Cloud"
    CONFLUENCE_DATA_CENTER = "confluence_data_center", "Confluence Data Center"
    SHAREPOINT = "sharepoint", "SharePoint"


class Schedule(models.IntegerChoices):
    """In minutes."""

    QUARTER_HOURLY = 15, "Every 15 minutes"
    HOURLY = 60, "Every hour"
    DAILY = 1440, "Every day"
    MANUAL = 0, "Only when asked"


class ConnectionSet(models.QuerySet["Connection"]):
    def idle(self, now: datetime) -> Self:
        return self.filter(Q(leased_until=None) | Q(leased_until__lt=now))


class Connection(models.Model):
    """A source that Attest reads by itself. Each kind uses some of the settings."""

    name = models.CharField(max_length=200, unique=True)
    kind = models.CharField(max_length=30, choices=Kind)
    url = models.CharField(max_length=1000)
    tenant = models.CharField(max_length=254, blank=True)
    user = models.CharField(max_length=254, blank=True)
    parts = models.CharField(max_length=2000, blank=True)  # spaces or libraries, with commas between
    branch = models.CharField(max_length=254, blank=True)
    folder = models.CharField(max_length=1000, blank=True)
    base_url = models.CharField(max_length=1000, blank=True)
    default_owner = models.CharField(max_length=254, blank=True)
    schedule = models.IntegerField(choices=Schedule, default=Schedule.HOURLY)
    sealed_secret = models.TextField(blank=True)

    due_at = models.DateTimeField(null=True)
    thorough = models.BooleanField(default=True)  # someone has asked for the next run
    lease = models.CharField(max_length=32, blank=True)
    leased_until = models.DateTimeField(null=True)
    synced_at = models.DateTimeField(null=True)  # when the last good run began
    error = models.TextField(blank=True)  # of the last run

    objects = ConnectionSet.as_manager()

    @property
    def wanted(self) -> list[str]:
        return [part.strip() for part in self.parts.split(",") if part.strip()]

    @property
    def state(self) -> str:
        now = timezone.now()
        if self.leased_until and self.leased_until >= now:
            return "running"
        if self.due_at and self.due_at <= now:
            return "waiting"
        return "failed" if self.error else "ok"


class Memory(models.Model):
    """What a connector keeps from its last good run, as JSON. It can run to megabytes, so it has a row of its own."""

    connection = models.OneToOneField(Connection, models.CASCADE, primary_key=True)
    text = models.TextField()


class Run(models.Model):
    """How a sync or an upload went. One with neither `result` nor `error` found nothing new."""

    source = models.CharField(max_length=200, db_index=True)
    at = models.DateTimeField(default=timezone.now)
    by = models.TextField()
    result = models.TextField(blank=True)
    error = models.TextField(blank=True)
    problems = models.JSONField(default=list)  # the first few
    problem_count = models.IntegerField(default=0)


class Source(models.Model):
    """Somewhere that records come from. A folder's `location` keeps two folders of one name apart."""

    name = models.CharField(max_length=200, unique=True)
    location = models.TextField(blank=True)
