"""Starts to track documents, and spreads their first reviews over the weeks."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import date, timedelta

from attest.accounts.names import parse_owner
from attest.documents.actions import editing
from attest.documents.actions.editing import FirstReview
from attest.documents.models import Document
from attest.history.events import Actor


def track_documents(owners: Mapping[str, str], per_week: int, today: date, *, actor: Actor) -> dict[str, FirstReview]:
    """Gives each untracked document, in order, its owner's first week with room. Returns that plan.

    `owners` holds an owner for each public id. An empty one keeps the document's present owner.
    """
    untracked = Document.objects.with_ids(owners).filter(tracked=False)
    present_owners = dict(untracked.values_list("public_id", "owner__name"))
    booked = _count_booked_reviews(today)

    plan = {}
    for public_id, typed_owner in owners.items():
        if public_id not in present_owners:
            continue
        owner = parse_owner(typed_owner) or present_owners[public_id] or ""

        week = 0
        while booked[owner][week] >= per_week:
            week += 1
        booked[owner][week] += 1
        plan[public_id] = FirstReview(owner=owner, day=today + timedelta(weeks=week))

    editing.track(plan, actor=actor)
    return plan


def _count_booked_reviews(today: date) -> dict[str, Counter[int]]:
    """For each owner, the first reviews that wait in each week from today. Those of past weeks count in week 0."""
    booked: dict[str, Counter[int]] = defaultdict(Counter)
    waiting = Document.objects.with_status("never_reviewed", today)
    for owner, first_review_on in waiting.values_list("owner__name", "first_review_on"):
        days_ahead = ((first_review_on or today) - today).days
        week = max(0, days_ahead // 7)
        booked[owner or ""][week] += 1
    return booked
