from typing import Self

import msgspec
from django.db import models
from django.utils import timezone

from scoring.analysis.shadow import Tally


class LiveShadowQuerySet(models.QuerySet["LiveShadow"]):
    def running(self) -> Self:
        return self.filter(ends_at__gt=timezone.now())


class LiveShadow(models.Model):
    """A candidate that ranks a sample of rerank requests beside the policy in force, and is never served.

    The candidate is `policy`, as TOML, or else `profile` of the policy in force.
    """

    policy = models.TextField(blank=True)
    profile = models.TextField(blank=True)
    author = models.TextField()
    started_at = models.DateTimeField()
    ends_at = models.DateTimeField(db_index=True)
    tally = models.TextField(default="{}")  # a `Tally` as JSON: counts and public ids, never a query

    objects = LiveShadowQuerySet.as_manager()

    @property
    def is_running(self) -> bool:
        return self.ends_at > timezone.now()

    def read_tally(self) -> Tally:
        return msgspec.json.decode(self.tally, type=Tally)
