"""Sets the register right after the clock was ahead. Each step can be repeated."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date

from django.db.models import QuerySet
from msgspec.structs import replace

from attest.core import bulk
from attest.core.clock import clock, horizon
from attest.documents import revisions, storage
from attest.documents.actions.decisions import Decision, save_decisions
from attest.documents.actions.withdrawals import take_back
from attest.documents.models import Document, Review, Revision
from attest.documents.outcomes import CONFIRMING
from attest.documents.state import DocumentState, decode
from attest.history.events import Actor
from attest.history.log import writing
from attest.history.models import Commit

# Attest counts these from the day on which they are set.
DEADLINES = ("snoozed_until", "fix_by", "first_review_on", "first_due_on")
REASON = "The server's clock was ahead when this was recorded."


def confirmations() -> QuerySet[Review]:
    """Those that vouch for a document on a day that has not come."""
    return Review.objects.filter(reviewed_at__gt=horizon(), outcome__in=CONFIRMING, withdrawn=False)


def withdraw_confirmations(*, actor: Actor) -> None:
    """Their true day is unknown, and a review passes to no other day. So their owners are asked again."""
    for position in list(confirmations().order_by("-pk").values_list("pk", flat=True)):
        with writing(actor) as write:
            review = confirmations().filter(pk=position).first()
            if review is not None:
                take_back(write, review.document, position, comment=REASON)


def move_dates_back(*, actor: Actor) -> None:
    """A deadline that was counted from a wrong day is counted from today."""
    commits = Commit.objects.filter(at__gt=horizon())
    wrong_days = {commit.revision: clock(commit.at).today for commit in commits}
    revised = Revision.objects.filter(number__in=commits.values("revision"))
    documents = Document.objects.filter(public_id__in=revised.values("document"))

    for public_ids in bulk.batches(list(documents.values_list("public_id", flat=True)), storage.BATCH):
        set_on = _find_days_set(public_ids, wrong_days)
        with writing(actor) as write:
            today = clock(write.now).today
            decisions = [_count_from(today, state, set_on[state.id]) for state in storage.load(public_ids).values()]
            moved = [decision for decision in decisions if decision.values]
            save_decisions(write, "dates_moved", moved, comment=REASON, bulk=True)

    added = Document.objects.filter(recorded_at__gt=horizon())
    for public_ids in bulk.batches(list(added.values_list("public_id", flat=True)), storage.BATCH):
        with writing(actor) as write:
            stored = storage.load(public_ids)
            storage.save(write, [replace(state, recorded_at=write.now) for state in stored.values()], stored)


def _find_days_set(public_ids: Collection[str], wrong_days: dict[int, date]) -> dict[str, dict[tuple[str, date], date]]:
    """By the document's id, the wrong day on which each deadline was given each value."""
    first_wrong = min(wrong_days)
    previous = {state.id: state for state in map(decode, revisions.snapshots_at(first_wrong - 1, public_ids))}
    since = Revision.objects.filter(number__gte=first_wrong, document__in=bulk.among(public_ids)).exclude(state="")

    set_on: dict[str, dict[tuple[str, date], date]] = defaultdict(dict)
    for number, snapshot in since.order_by("id").values_list("number", "state"):
        state = decode(snapshot)
        for field in DEADLINES:
            deadline = getattr(state, field)
            is_new = deadline is not None and deadline != getattr(previous.get(state.id), field, None)
            # One that lies before the wrong day was not counted from it.
            if is_new and number in wrong_days and deadline >= wrong_days[number]:
                set_on[state.id][field, deadline] = wrong_days[number]
        previous[state.id] = state
    return set_on


def _count_from(today: date, state: DocumentState, set_on: dict[tuple[str, date], date]) -> Decision:
    values = {}
    for (field, deadline), wrong_day in set_on.items():
        if getattr(state, field) == deadline:
            values[field] = today + (deadline - wrong_day)
    return Decision(state, values)
