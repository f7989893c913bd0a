"""The stretches of time in which a document's owner, class, state and interval stayed the same."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime
from operator import attrgetter
from typing import NamedTuple

from django.conf import settings
from msgspec import Struct
from msgspec.structs import replace

from attest.documents.review_log import undo_reviews
from attest.documents.state import DocumentState, decode
from attest.history.events import Event
from scoring.facts import UNKNOWN_CLASS
from scoring.policy import Policy

LONG_AGO = datetime.min.replace(tzinfo=UTC)
# A revision that changes none of these starts no phase.
get_phase_fields = attrgetter(
    "approval_state",
    "superseded_by",
    "needs_changes",
    "review_interval",
    "first_review_on",
    "first_due_on",
    "next_due_on",
    "owner",
    "doc_class",
    "title",
)


class StoredRevision(Struct, frozen=True, gc=False):
    number: int
    at: datetime
    json: str  # empty if the revision deleted the document


class StoredPolicy(NamedTuple):
    revision: int
    at: datetime
    policy: Policy


class Phase(Struct, frozen=True, gc=False):
    """A state and a policy, from `start` until the next phase.

    Review dates come from the reviews. The state's `reviewed_at` only tells which review its `next_due_on` came with.
    """

    start: datetime
    day: date
    after_review: int  # the position of the latest review before it, which orders the two if they share an instant
    state: DocumentState
    policy: Policy


def read_state(revision: StoredRevision, withdrawn: Mapping[int, Event]) -> DocumentState:
    """The revision's state as it would have been without the reviews that were withdrawn later."""
    return undo_reviews(decode(revision.json), withdrawn)


def list_phases(
    revisions: Sequence[StoredRevision], policies: Sequence[StoredPolicy], withdrawn: Mapping[int, Event]
) -> list[Phase]:
    """The first phase is the time before Attest knew the document. `policies` starts with that of revision 0."""
    phases = list(_follow_changes(revisions, policies, withdrawn))
    phases = _fill_backwards(phases)

    # Nobody had asked for a first review, unless the source says that one was due.
    first = phases[0]
    state = first.state
    if state.first_due_on and state.first_due_on > first.day:
        state = replace(state, first_due_on=None)
    return [Phase(LONG_AGO, date.min, -1, state, first.policy), *phases]


def _follow_changes(
    revisions: Iterable[StoredRevision], policies: Sequence[StoredPolicy], withdrawn: Mapping[int, Event]
) -> Iterator[Phase]:
    """A new policy and the classes that it gives come in one revision, and take effect together."""
    later_policies = list(reversed(policies))
    policy = later_policies.pop().policy
    state = None
    fields = None
    after_review = -1

    for revision in revisions:
        while later_policies and later_policies[-1].revision <= revision.number:
            number, at, policy = later_policies.pop()
            if number == revision.number:
                fields = None
            elif state is not None:
                yield _start_phase(at, after_review, state, policy)

        state = read_state(revision, withdrawn)
        if state.last_review is not None and state.last_review > after_review:
            after_review = state.last_review
        due_date_came_with = state.reviewed_at if state.next_due_on else None
        new_fields = (get_phase_fields(state), due_date_came_with)
        if new_fields != fields:
            fields = new_fields
            yield _start_phase(revision.at, after_review, state, policy)

    assert state is not None
    for _, at, policy in reversed(later_policies):
        yield _start_phase(at, after_review, state, policy)


def _start_phase(at: datetime, after_review: int, state: DocumentState, policy: Policy) -> Phase:
    return Phase(at, at.astimezone(settings.ZONE).date(), after_review, state, policy)


def _fill_backwards(phases: list[Phase]) -> list[Phase]:
    """A document's first class holds for the time before it had one, as does a first due date that it had all along.

    A released revision has such a date only as the day on which the review was asked for.
    """
    classes = [phase.state.doc_class for phase in phases]
    first_classed = next((index for index, name in enumerate(classes) if name != UNKNOWN_CLASS), 0)
    due_dates = {phase.state.first_due_on for phase in phases}

    filled = []
    for index, phase in enumerate(phases):
        state = phase.state
        if index < first_classed:
            state = replace(state, doc_class=classes[first_classed])
        if state.first_review_on and not state.first_due_on and state.first_review_on in due_dates:
            state = replace(state, first_due_on=state.first_review_on)
        filled.append(phase if state is phase.state else replace(phase, state=state))
    return filled
