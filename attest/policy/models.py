from typing import Self

from django.db import models
from django.utils import timezone


class TrialSet(models.QuerySet["Trial"]):
    def running(self) -> Self:
        return self.filter(ends_at__gt=timezone.now())


class Trial(models.Model):
    """A live shadow. The candidate is `policy`, as TOML, or else `profile` of the policy in force."""

    policy = models.TextField(blank=True)
    profile = models.TextField(blank=True)
    author = models.TextField()
    started_at = models.DateTimeField()
    ends_at = models.DateTimeField(db_index=True)
    tally = models.TextField(default="{}")  # JSON: counts and document ids, never a query

    objects = TrialSet.as_manager()
