"""Puts a review into the log and into the `Review` table, whether it was made in Attest or imported."""

from collections.abc import Container, Mapping
from datetime import datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from attest.core import bulk
from attest.core.clock import clock
from attest.documents import former_ids
from attest.documents.models import Document, Flag, Review
from attest.documents.outcomes import CONFIRMING, Outcome
from attest.documents.state import DocumentState, differences, event_fields
from attest.history.events import Event
from attest.history.log import Write
from scoring.policy import Policy

# What a review can change. Its event holds their values before and after, so that it can be withdrawn.
REVIEW_FIELDS = (
    "approval_state",
    "reviewed_at",
    "reviewed_version",
    "needs_changes",
    "fix_by",
    "edited_since_request",
    "superseded_by",
    "submitted_by",
    "first_review_on",
    "next_due_on",
    "snoozed_until",
    "flagged",
    "gone",
    "last_review",
)
REVIEW_COLUMNS = (
    "event_id",
    "document_id",
    "outcome",
    "reviewed_at",
    "recorded_at",
    "reviewer",
    "via",
    "version",
    "version_checked",
    "withdrawn",
)


def record_review(
    write: Write, old: DocumentState, new: DocumentState, outcome: Outcome, policy: Policy, **details: Any
) -> DocumentState:
    """Logs a review, with the due date that it met or missed, and returns the state to save.

    Unless `details` say otherwise, it is a review of the document's present version.
    """
    new = replace(new, last_review=write.next_position)
    write.record(
        "review",
        outcome=outcome,
        reviewed_at=new.reviewed_at if outcome in CONFIRMING else write.now,
        due_on=policy.due_on(old, clock(write.now)),
        **differences(old, new, REVIEW_FIELDS),
        **event_fields(new) | details,
    )
    return new


def record_past_review(write: Write, state: DocumentState, outcome: Outcome, made_at: datetime, **details: Any) -> None:
    """Logs an imported review that leaves the document as it is."""
    write.record("review", outcome=outcome, reviewed_at=made_at, **event_fields(state) | details)


def undo_reviews(state: DocumentState, withdrawn: Mapping[int, Event]) -> DocumentState:
    """The document without its latest reviews, as far as they are among these, which are by position."""
    while state.last_review is not None and state.last_review in withdrawn:
        state = _undo_review(state, withdrawn[state.last_review])
    return state


def _undo_review(state: DocumentState, review: Event) -> DocumentState:
    """A field that has moved on since then keeps its newer value."""
    changed_fields = review.before or {}
    before = _to_state(state.id, changed_fields, review.position)
    after = _to_state(state.id, review.after or {}, review.position)
    unmoved = [field for field in changed_fields if getattr(state, field) == getattr(after, field)]
    # These still belong to the review, though a correction may have moved its version, and a source its due date.
    if "reviewed_at" in unmoved:
        unmoved.append("next_due_on")
        if "reviewed_version" in changed_fields:
            unmoved.append("reviewed_version")
    return replace(state, **{field: getattr(before, field) for field in unmoved})


def save_review_rows(write: Write, checked: Container[int] = ()) -> None:
    """Gives each review that the write has logged its `Review` row. Call it once, after saving the documents.

    `checked` holds the positions of those whose version comes from their source's history.
    """
    events = [event for event in write.events if event.kind == "review"]
    if not events:
        return
    pks = Document.objects.with_ids({str(event.document) for event in events}).primary_keys()
    adapt_datetime = bulk.datetime_adapter()

    rows = []
    for event in events:
        reviewer = event.reviewed_by if event.via == "import" else event.actor or event.actor_name
        row = (
            event.position,
            pks[str(event.document)],
            event.outcome,
            adapt_datetime(event.reviewed_at),
            adapt_datetime(event.at),
            reviewer or "",
            event.via,
            event.version or "",
            event.position in checked,
            False,
        )
        rows.append(row)
    bulk.insert(Review, REVIEW_COLUMNS, rows)

    for event in events:
        if event.before and event.before.get("flagged"):
            Flag.objects.open().filter(document=pks[str(event.document)]).update(answered_by=event.position)


def _to_state(public_id: str, fields: dict[str, Any], position: int) -> DocumentState:
    """An event's fields, with the successors under their present ids. One that was deleted gets an id that none has."""
    state = msgspec.convert({"id": public_id, **fields}, DocumentState)
    if not state.superseded_by:
        return state
    id_history = former_ids.load(state.superseded_by)
    successors = tuple(id_history.at_position(successor, position) or "" for successor in state.superseded_by)
    return replace(state, superseded_by=successors)
