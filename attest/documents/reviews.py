"""The five review outcomes, and taking a review back."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from attest.core.clock import clock
from attest.core.errors import Conflict, Forbidden, Refused
from attest.documents import policies, register
from attest.documents.authority import authorise
from attest.documents.document import Document, as_seen, check_text, differences
from attest.documents.double_clicks import by_same_actor, first_click, just_now
from attest.history.events import Actor, Event
from attest.history.log import Write, writing
from attest.history.models import LogEntry
from scoring.policy import Policy

Outcome = Literal["still_current", "needs_changes", "approve", "retire", "return_to_draft"]
MAX_COMMENT_LENGTH = 10_000
REVIEW_FIELDS = (
    *("approval_state", "reviewed_at", "reviewed_version", "needs_changes", "superseded_by", "submitted_by"),
    *("first_review_on", "snoozed_until", "flagged", "gone", "last_review"),
)


class Receipt(msgspec.Struct, frozen=True):
    document: Document
    event: int
    revision: int


def review(
    key: str,
    outcome: Outcome,
    *,
    actor: Actor,
    comment: str = "",
    superseded_by: Sequence[str] = (),
    version: str | None = None,
    seen: str | None = None,
    bulk: bool = False,
) -> Receipt:
    """`version` and `seen` (see `mark`) say what the reviewer had in front of them; if that is out of date, we ask."""
    check_text(comment, "comment", MAX_COMMENT_LENGTH)
    with writing(actor) as write:
        old, policy = register.get(key), policies.current()
        on_behalf_of = authorise(actor, old)
        successors = _successors(old, outcome, superseded_by)
        if version is not None and version != old.version:
            raise Conflict(f"“{old.name}” has changed since you opened it. Look again, then confirm.", "version")
        last, overtaken = last_review(old), seen is not None and seen != mark(old)
        resent = last and by_same_actor(write, last) and (overtaken or just_now(write, last))
        if last and resent and _adds_nothing(old, last, outcome, comment, successors):
            return Receipt(old, last.position, write.revision)
        if overtaken:
            raise Conflict(f"“{old.name}” was reviewed while you had it open{_by_whom(last)}. Nothing was recorded.")
        _check_allowed(old, outcome, actor, policy)
        new = reviewed(old, outcome, write.now, clock(write.now).today, actor.email, successors)
        new = record_review(
            write, old, new, outcome, policy, comment=comment or None, bulk=bulk, on_behalf_of=on_behalf_of
        )
        (saved,) = register.save(write, [new], {old.id: old})
    return Receipt(saved, write.next_position - 1, write.revision)


def reviewed(
    document: Document, outcome: Outcome, at: datetime, today: date, by: str = "", successors: Sequence[str] = ()
) -> Document:
    """The document after a review. Any review answers a reader's flag and ends a snooze."""
    document = replace(document, flagged=False, snoozed_until=None)
    if outcome == "needs_changes":
        first_review_on = document.first_review_on if document.tracked else today
        return replace(document, needs_changes=True, first_review_on=first_review_on)
    if outcome == "retire":
        return replace(document, approval_state="retired", superseded_by=tuple(successors) or document.superseded_by)
    if outcome == "return_to_draft":
        submitter = document.submitted_by if document.approval_state == "draft" else ""
        return replace(document, approval_state="draft", superseded_by=(), submitted_by=submitter or by)
    return replace(
        document,
        approval_state="approved",
        reviewed_at=at,
        reviewed_version=document.version,
        needs_changes=False,
        superseded_by=(),
        gone=False,
    )


def record_review(write: Write, old: Document, new: Document, outcome: Outcome, policy: Policy, **how: Any) -> Document:
    """Logs a review, with the due date that it met or missed, and returns the document to save."""
    new = replace(new, last_review=write.next_position)
    write.record(
        "review",
        outcome=outcome,
        reviewed_at=new.reviewed_at if outcome in ("still_current", "approve") else write.now,
        due_on=policy.due_on(old, clock(write.now)) if old.reviewed_at else None,
        **as_seen(new),
        **differences(old, new, REVIEW_FIELDS),
        **how,
    )
    return new


def withdraw(key: str, position: int, *, actor: Actor) -> Receipt:
    """Puts back the facts from before a document's latest review. Both events stay in the log."""
    with writing(actor) as write:
        old = register.get(key)
        on_behalf_of = authorise(actor, old)
        if (first := first_click(write, old, "withdrawal")) and first.subject == str(position):
            return Receipt(old, first.position, write.revision)
        if not (last := last_review(old)) or last.position != position:
            raise Conflict("Only a document's latest review can be withdrawn, and only once.")
        if actor.via == "email_link" and not by_same_actor(write, last):
            raise Forbidden("Sign in to withdraw a review that you did not make from an e-mail.")
        new = _undone(old, last)
        register.check_no_cycle(new.id, new.superseded_by)
        changes = differences(old, new, REVIEW_FIELDS)
        write.record("withdrawal", subject=str(position), on_behalf_of=on_behalf_of, **as_seen(old), **changes)
        (saved,) = register.save(write, [new], {old.id: old})
    return Receipt(saved, write.next_position - 1, write.revision)


def mark(document: Document) -> str:
    """Changes with each review. A form carries it back as `seen`."""
    return str(document.last_review)


def last_review(document: Document) -> Event | None:
    return None if document.last_review is None else LogEntry.objects.filter(position=document.last_review).events()[0]


def _successors(document: Document, outcome: Outcome, keys: Sequence[str]) -> tuple[str, ...]:
    if keys and outcome != "retire":
        raise Refused("Successors go with the outcome `retire` only.", "superseded_by")
    found = {key: register.find(key) for key in keys}
    if missing := [key for key, successor in found.items() if not successor]:
        raise Refused(f"There is no document {missing[0][:200]!r} to be the successor.", "superseded_by")
    ids = tuple(dict.fromkeys(successor.id for successor in found.values() if successor))
    register.check_no_cycle(document.id, ids)
    return ids


def _adds_nothing(document: Document, last: Event, outcome: Outcome, comment: str, successors: tuple[str, ...]) -> bool:
    said_again = (last.outcome, last.comment or "", last.version or "") == (outcome, comment, document.version)
    return said_again and successors in ((), document.superseded_by) and not document.flagged


def _undone(document: Document, review: Event) -> Document:
    """The document without the review. A field that has moved on since then keeps its newer value."""
    fields = msgspec.json.decode(msgspec.json.encode(msgspec.structs.asdict(document)))  # spelled as in an event
    before, after = review.before or {}, review.after or {}
    return msgspec.convert(fields | {name: before[name] for name in before if fields[name] == after[name]}, Document)


def _by_whom(last: Event | None) -> str:
    return f": {last.actor or last.actor_name} chose “{str(last.outcome).replace('_', ' ')}”" if last else ""


def _check_allowed(document: Document, outcome: Outcome, actor: Actor, policy: Policy) -> None:
    draft = document.approval_state == "draft"
    if actor.via == "email_link" and outcome not in ("still_current", "needs_changes"):
        raise Forbidden("Sign in to approve, retire or return a document to draft.")
    if outcome == "still_current" and (draft or document.retired):
        state = "retired" if document.retired else "a draft"
        raise Refused(f"“{document.name}” is {state}, so it cannot be still current. Approve it instead.", "outcome")
    own_draft = document.approval_state != "approved" and actor.email and actor.email == document.submitted_by
    if outcome == "approve" and own_draft and document.doc_class in policy.review.four_eyes:
        raise Forbidden(f"In the class {document.doc_class}, someone other than you must approve your draft.")
