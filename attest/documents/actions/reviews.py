"""Reviewing a document, with one of the five outcomes."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from attest.core.clock import clock
from attest.core.errors import Conflict, Forbidden, Refused
from attest.documents import permissions, policies, storage
from attest.documents.actions import stale_pages
from attest.documents.actions.double_clicks import is_by_same_actor, is_recent
from attest.documents.limits import check_comment
from attest.documents.lookup import find_documents
from attest.documents.models import Document, DocumentQuerySet
from attest.documents.outcomes import ALLOWED_BY_EMAIL_LINK, DEFAULT_TIME_TO_FIX, Outcome
from attest.documents.review_log import record_review, save_review_rows
from attest.documents.state import DocumentState
from attest.documents.successors import check_no_cycle
from attest.history.events import Actor, Event
from attest.history.log import writing
from attest.history.models import LogEntry
from scoring.policy import Policy

MAX_TIME_TO_FIX = timedelta(days=365)


class Receipt(Struct, frozen=True):
    document: DocumentState
    event: int
    revision: int


def review(
    key: str,
    outcome: Outcome,
    *,
    actor: Actor,
    comment: str = "",
    superseded_by: Sequence[str] = (),
    fix_by: date | None = None,
    version: str | None = None,
    seen: str | None = None,
    as_of: int | None = None,
    bulk: bool = False,
) -> Receipt:
    """Records a review.

    `version` is the version that the reviewer had in front of them, and `seen` the `last_review_id` as text.
    `as_of` is the length of the log when their page was made, which tells the flags that they were shown. If any of
    these is out of date, they are asked to look again. `fix_by` is the day by which the changes that it needs are due.
    """
    check_comment(comment)
    with writing(actor) as write:
        visible = permissions.visible_to_actor(actor)
        document = permissions.get_document(key, visible)
        on_behalf_of = permissions.authorise(actor, document)
        successors = _find_successors(document, outcome, superseded_by, visible)
        fix_by = _choose_fix_by(outcome, fix_by, clock(write.now).today)
        if version is not None and version != document.version:
            raise Conflict(f"“{document.name}” has changed since you opened it. Look again, then confirm.", "version")

        old = storage.state_of(document)
        last = last_review_event(document)
        is_page_stale = seen is not None and seen != str(document.last_review_id)
        if last is not None and is_by_same_actor(write, last):
            sent_twice = is_page_stale or is_recent(write, last)
            if sent_twice and _adds_nothing(old, last, outcome, comment, successors, fix_by):
                return Receipt(old, last.position, write.revision)
        if is_page_stale:
            raise Conflict(f"“{old.name}” was reviewed while you had it open{_describe(last)}. Nothing was recorded.")
        stale_pages.check_no_new_flag(document, as_of)

        policy = policies.current()
        _check_outcome_is_allowed(old, outcome, actor, policy)
        new = apply_outcome(old, outcome, write.now, actor, successors, fix_by)
        new = record_review(
            write, old, new, outcome, policy, comment=comment or None, bulk=bulk, on_behalf_of=on_behalf_of
        )
        (saved,) = storage.save(write, [new], {old.id: old})
        save_review_rows(write)
    return Receipt(saved, write.next_position - 1, write.revision)


def last_review_event(document: Document) -> Event | None:
    if document.last_review_id is None:
        return None
    return LogEntry.objects.get(position=document.last_review_id).event()


def apply_outcome(
    state: DocumentState,
    outcome: Outcome,
    now: datetime,
    actor: Actor,
    successors: tuple[str, ...],
    fix_by: date | None = None,
) -> DocumentState:
    """The document after a review. Any review answers the readers' flags and ends a snooze."""
    state = replace(state, flagged=False, snoozed_until=None)
    if outcome == "needs_changes":
        first_review_on = state.first_review_on if state.tracked else clock(now).today
        return replace(
            state, needs_changes=True, fix_by=fix_by, edited_since_request=False, first_review_on=first_review_on
        )
    if outcome == "retire":
        return replace(state, approval_state="retired", superseded_by=successors or state.superseded_by)
    if outcome == "return_to_draft":
        submitted_by = state.submitted_by if state.approval_state == "draft" else ""
        return replace(state, approval_state="draft", superseded_by=(), submitted_by=submitted_by or actor.email)
    return replace(
        state,
        approval_state="approved",
        reviewed_at=now,
        reviewed_version=state.version,
        next_due_on=None,
        needs_changes=False,
        fix_by=None,
        edited_since_request=False,
        superseded_by=(),
        gone=False,
    )


def check_takes_fix_by(action: str, fix_by: date | None) -> None:
    if fix_by is not None and action != "needs_changes":
        raise Refused("A date for the changes goes only with “needs changes”. Clear it, or choose that.", "fix_by")


def _choose_fix_by(outcome: Outcome, given: date | None, today: date) -> date | None:
    check_takes_fix_by(outcome, given)
    if outcome != "needs_changes":
        return None
    if given is None:
        return today + DEFAULT_TIME_TO_FIX

    latest = today + MAX_TIME_TO_FIX
    if not today <= given <= latest:
        raise Refused(f"The date for the changes must be from today, {today}, to {latest}.", "fix_by")
    return given


def _find_successors(
    document: Document, outcome: Outcome, keys: Sequence[str], visible: DocumentQuerySet
) -> tuple[str, ...]:
    if not keys:
        return ()
    if outcome != "retire":
        raise Refused("Successors go with the outcome `retire` only.", "superseded_by")

    found = find_documents(keys, visible)
    for key in keys:
        if key not in found:
            raise Refused(f"There is no document {key[:200]!r} to be the successor.", "superseded_by")
    public_ids = tuple(dict.fromkeys(found[key].public_id for key in keys))
    check_no_cycle(document.public_id, public_ids)
    return public_ids


def _adds_nothing(
    state: DocumentState, last: Event, outcome: Outcome, comment: str, successors: tuple[str, ...], fix_by: date | None
) -> bool:
    return (
        last.outcome == outcome
        and (last.comment or "") == comment
        and (last.version or "") == state.version
        and successors in ((), state.superseded_by)
        and fix_by in (None, state.fix_by)
        and not state.flagged
    )


def _describe(last: Event | None) -> str:
    if last is None:
        return ""
    outcome = str(last.outcome).replace("_", " ")
    return f": {last.actor or last.actor_name} chose “{outcome}”"


def _check_outcome_is_allowed(state: DocumentState, outcome: Outcome, actor: Actor, policy: Policy) -> None:
    if actor.via == "email_link" and outcome not in ALLOWED_BY_EMAIL_LINK:
        raise Forbidden("Sign in to approve, retire or return a document to draft.")

    if outcome == "still_current" and (state.retired or state.approval_state == "draft"):
        what = "retired" if state.retired else "a draft"
        raise Refused(f"“{state.name}” is {what}, so it cannot be still current. Approve it instead.", "outcome")

    is_own_draft = state.approval_state != "approved" and bool(actor.email) and actor.email == state.submitted_by
    if outcome == "approve" and is_own_draft and state.doc_class in policy.review.four_eyes:
        raise Forbidden(f"In the class {state.doc_class}, someone other than you must approve your draft.")
