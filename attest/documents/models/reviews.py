from datetime import datetime
from typing import Self

from django.db import models
from django.db.models import F, Max, Q

from attest.core.clock import horizon
from attest.documents.models.documents import Document
from attest.documents.outcomes import OUTCOMES
from attest.history.models import LogEntry


class ReviewQuerySet(models.QuerySet["Review"]):
    def unchecked(self) -> Self:
        """Imported reviews whose version has not been checked against their source's history."""
        return self.filter(via="import", version_checked=False, withdrawn=False)

    def not_overtaken(self) -> Self:
        """Those that are not withdrawn, from their document's latest confirmation on.

        Where a date is in the future, because the clock was ahead, the order of the log decides.
        """
        is_ahead = Q(reviewed_at__gt=horizon())
        is_latest = Q(pk=F("document__last_review"))
        by_date = Q(document__reviewed_at=None) | Q(reviewed_at__gte=F("document__reviewed_at"))
        by_log = is_latest & (is_ahead | Q(document__reviewed_at__gt=horizon()))
        return self.filter((by_date & ~is_ahead) | by_log, withdrawn=False)

    def bearing_on(self, moment: datetime) -> Self:
        """Of the reviews made in Attest that stand, keeps only each outcome's last before the moment, and after it."""
        own = self.filter(withdrawn=False).exclude(via="import").annotate(is_before=Q(reviewed_at__lt=moment))
        latest = own.values("document", "outcome", "is_before").annotate(last=Max("pk")).values("last")
        return self.filter(Q(via="import") | Q(withdrawn=True) | Q(pk__in=latest))


class Review(models.Model):
    """A person's statement about one document on one day. Its primary key is its event's position in the log."""

    event = models.OneToOneField(LogEntry, models.PROTECT, primary_key=True, related_name="review")
    document = models.ForeignKey(Document, models.PROTECT, related_name="reviews")
    outcome = models.TextField()
    reviewed_at = models.DateTimeField()  # when it was made, which for an imported review is before it was recorded
    recorded_at = models.DateTimeField()
    reviewer = models.TextField(blank=True)  # an address or a name, as it was then; empty if a source names nobody
    via = models.TextField()
    version = models.TextField(blank=True)  # the one that the reviewer saw; empty if that is not known
    version_checked = models.BooleanField(db_default=False)  # an imported one's, against its source's history
    withdrawn = models.BooleanField(default=False)
    withdrawn_by_source = models.BooleanField(db_default=False)  # which corrected its date, and may give it again

    objects = ReviewQuerySet.as_manager()

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(outcome__in=OUTCOMES), name="review_outcome_is_known")]


class FlagQuerySet(models.QuerySet["Flag"]):
    def open(self) -> Self:
        return self.filter(answered_by=None)


class Flag(models.Model):
    """A reader's report that a document is out of date. Its primary key is its event's position in the log."""

    event = models.OneToOneField(LogEntry, models.PROTECT, primary_key=True, related_name="flag")
    document = models.ForeignKey(Document, models.PROTECT, related_name="flags")
    flagged_at = models.DateTimeField()
    reporter = models.TextField()  # an address or a name, as it was then
    comment = models.TextField(blank=True)
    count = models.IntegerField(db_default=1)  # with its repeats, which the log does not hold
    answered_by = models.ForeignKey(Review, models.PROTECT, null=True, related_name="answered_flags")

    objects = FlagQuerySet.as_manager()
