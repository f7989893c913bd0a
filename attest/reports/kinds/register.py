"""The register as it stands, as it stood at the end of a past day, or as it will stand if nothing is done."""

from collections.abc import Iterator
from datetime import date

from django.db.models import Max
from msgspec.structs import asdict, replace

from attest.core.clock import clock
from attest.documents import policies, text_changes
from attest.documents.listing import Listed, to_listed
from attest.documents.models import Revision
from attest.documents.past.loading import DocumentPast
from attest.documents.past.phases import StoredRevision
from attest.documents.state import DocumentState, decode
from attest.history import misdated
from attest.history.models import Commit
from attest.reports.selection import Selection, end_of_day
from scoring.clock import Clock
from scoring.intervals import NEVER
from scoring.policy import Policy


class RegisterRow(Listed, frozen=True, kw_only=True):
    schedule: str | None
    recorded_on: date | None
    gone: bool
    overdue: bool  # also one that needs changes, or awaits its first review
    reconstructed: bool = False  # its status rests on what was imported after that day
    forecast: bool = False  # the day has not come yet
    former_id: str | None = None  # the id that it had then, if `id` is another


def read_rows(selection: Selection) -> Iterator[RegisterRow]:
    day = selection.as_of or selection.clock.today
    if day < selection.clock.today:
        return _read_past_rows(selection, day)
    return _read_present_rows(selection, day)


def _read_present_rows(selection: Selection, day: date) -> Iterator[RegisterRow]:
    then = clock(day)
    policy = policies.current(selection.head.revision)
    is_forecast = day > selection.clock.today

    latest_ids = selection.revisions().values("document").annotate(last=Max("id")).values("last")
    latest = Revision.objects.filter(id__in=latest_ids).exclude(state="").order_by("document")
    for snapshot in latest.values_list("state", flat=True).iterator():
        state = decode(snapshot)
        if selection.document_id in ("", state.id) and selection.matches(state):
            yield _build_row(state, policy, then, forecast=is_forecast)


def _read_past_rows(selection: Selection, day: date) -> Iterator[RegisterRow]:
    then = clock(day)
    commits = Commit.objects.filter(at__lt=end_of_day(day), revision__lte=selection.head.revision)
    revision_then = commits.aggregate(last=Max("revision", default=0))["last"]
    for number, at in misdated.estimate_commit_times().items():
        if at < end_of_day(day) and revision_then < number <= selection.head.revision:
            revision_then = number

    last_listed_id = None
    for past in selection.load_pasts(day=day):
        revision = _choose_revision(past, revision_then)
        if revision is None:
            continue
        stored = past.read_state(revision)
        is_recorded_later = revision.number > revision_then
        # A page that has been deleted and imported again since then is listed once.
        if is_recorded_later and (not stored.source or stored.id == last_listed_id):
            continue
        last_listed_id = stored.id if past.deleted_in else None

        state, policy = past.reconstruct_day(stored, day)
        if not selection.matches(state):
            continue

        is_reconstructed = is_recorded_later or _status_fields(state, then) != _status_fields(stored, then)
        row = _build_row(state, policy, then, reconstructed=is_reconstructed)
        if is_reconstructed and (is_recorded_later or state.reviewed_at != stored.reviewed_at):
            # What is known of its text is about a later day, or another review.
            row = replace(row, changed_since_review=False, reviewed_share=None)
        yield _with_present_ids(row, past.public_id, revision.number, selection)


def _choose_revision(past: DocumentPast, revision_then: int) -> StoredRevision | None:
    """The one in force then or, for a document that came later and still exists, its first."""
    earlier = [revision for revision in past.revisions if revision.number <= revision_then]
    if past.deleted_in is None:
        return earlier[-1] if earlier else past.revisions[0]
    return earlier[-1] if earlier and past.deleted_in > revision_then else None


def _status_fields(state: DocumentState, then: Clock) -> tuple[date | None, bool, bool]:
    reviewed_on = then.local(state.reviewed_at).date() if state.reviewed_at else None
    return reviewed_on, state.tracked, state.needs_changes


def _build_row(
    state: DocumentState, policy: Policy, then: Clock, *, reconstructed: bool = False, forecast: bool = False
) -> RegisterRow:
    if state.changed_since_review or state.gone:
        # A revision from before shares were measured holds a share of 1, for replays to repeat.
        state = replace(state, reviewed_share=text_changes.measure(state).share)
    listed = to_listed(state, policy, then)
    return RegisterRow(
        **asdict(listed),
        schedule=_describe_schedule(state, policy),
        recorded_on=then.local(state.recorded_at).date() if state.recorded_at else None,
        gone=state.gone,
        overdue=state.is_overdue(listed.due_on, then.today),
        reconstructed=reconstructed,
        forecast=forecast,
    )


def _with_present_ids(row: RegisterRow, present_id: str, revision: int, selection: Selection) -> RegisterRow:
    id_history = selection.id_history
    if not id_history.touched_ids:
        return row
    successors = tuple(id_history.at_revision(successor, revision) or successor for successor in row.superseded_by)
    return replace(row, id=present_id, former_id=None if present_id == row.id else row.id, superseded_by=successors)


def _describe_schedule(state: DocumentState, policy: Policy) -> str | None:
    if not state.tracked or state.retired:
        return None
    interval = policy.interval(state)
    if interval == NEVER:
        return "no schedule"
    return f"every {interval.removeprefix('1 ')}"
