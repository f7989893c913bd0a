"""A document's reviews, each counted once however many sources have brought it."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date, datetime
from operator import attrgetter

from django.conf import settings
from msgspec import Struct

from attest.documents.outcomes import CONFIRMING
from attest.history.events import Event


class PastReview(Struct, gc=False):
    """A review's event, with what a correction or a withdrawal has made of it."""

    event: Event
    version: str
    reviewer: str
    withdrawn: bool
    withdrawn_by_source: bool
    made_at: datetime
    day: date  # on which it was made
    recorded_at: datetime  # by the first source that brought it

    @classmethod
    def build(
        cls, event: Event, version: str, reviewer: str, withdrawn: bool, by_source: bool, recorded_at: datetime
    ) -> "PastReview":
        """`recorded_at` is the row's, which differs from the event's once a wrong clock has been put right."""
        made_at = event.reviewed_at or event.at
        day = made_at.astimezone(settings.ZONE).date()
        return cls(event, version, reviewer, withdrawn, by_source, made_at, day, recorded_at)

    @property
    def is_imported(self) -> bool:
        return self.event.via == "import"

    @property
    def confirms(self) -> bool:
        return self.event.outcome in CONFIRMING and not self.withdrawn


def merge_repeats(reviews: Sequence[PastReview]) -> list[PastReview]:
    """Takes one document's reviews. Those of one day and outcome are one, unless they were made in Attest."""
    merged = [review for review in reviews if not review.is_imported]
    if len(merged) == len(reviews) or len({review.day for review in reviews}) == len(reviews):
        return list(reviews)

    groups = defaultdict(list)
    for review in reviews:
        outcome = review.event.outcome
        groups[review.day, "still_current" if outcome in CONFIRMING else outcome].append(review)
    for group in groups.values():
        chosen = _choose_imported(group)
        if chosen is not None:
            merged.append(chosen)
    return merged


def _choose_imported(group: list[PastReview]) -> PastReview | None:
    """The one that stands for the group's imported reviews, if they are not just repeats of one made in Attest."""
    own = [review for review in group if not review.is_imported]
    imported = [review for review in group if review.is_imported]
    imported = [review for review in imported if not any(_repeats(review, other) for other in own)]
    if not imported:
        return None

    imported = [review for review in imported if not review.withdrawn_by_source] or imported

    # A person withdraws a review whichever sources gave it. Otherwise the fullest account is the best.
    imported.sort(key=attrgetter("event.position"))
    chosen = max(imported, key=lambda review: (review.withdrawn, bool(review.reviewer), bool(review.version)))
    chosen.recorded_at = imported[0].recorded_at
    return chosen


def _repeats(imported: PastReview, own: PastReview) -> bool:
    """Whether an imported review is one that was made in Attest, come back from a page or a table."""
    saw_another_text = imported.version not in ("", own.version)
    if own.withdrawn:
        return imported.event.position > own.event.position and not saw_another_text
    return not (saw_another_text and imported.made_at > own.made_at)
