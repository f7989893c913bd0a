"""A document's status over time, from its phases and from its reviews on the days that they were made."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from itertools import zip_longest
from operator import itemgetter

from django.conf import settings
from msgspec import Struct
from msgspec.structs import replace

from attest.documents.past.phases import LONG_AGO, Phase
from attest.documents.past.reviews import PastReview
from attest.documents.state import DocumentState
from scoring.facts import Status, status_by_due_date
from scoring.intervals import add_interval


class StatusEntry(Struct, frozen=True, gc=False):
    """What decides a document's status, from some moment of `day` until the next entry."""

    day: date
    phase: Phase
    confirmation: PastReview | None  # the latest
    due_on: date | None  # None while it cannot become overdue: untracked, a draft, retired, or with no schedule
    review: PastReview | None  # the one that it starts with, if it does not start with a phase

    def is_overdue(self, day: date) -> bool:
        return self.due_on is not None and self.due_on < day


class Lapse(Struct, frozen=True, gc=False):
    first_day: date
    last_day: date  # the day on which it ended, or today
    entries: list[StatusEntry]  # in which it was overdue
    after: StatusEntry | None  # None while it lasts
    is_reconstructed: bool


class StatusHistory:
    def __init__(self, phases: Sequence[Phase], reviews: Sequence[PastReview]) -> None:
        self.phases = phases
        self.reviews = reviews
        self.first_tracked = next((phase for phase in phases[1:] if phase.state.tracked), phases[1])
        self.has_given_due_dates = any(phase.state.next_due_on for phase in phases)
        self.entries = list(self._follow_phases_and_reviews())

    def find_entry(self, day: date) -> StatusEntry:
        """At the end of that day."""
        return next(entry for entry in reversed(self.entries) if entry.day <= day)

    def list_lapses(self, today: date) -> Iterator[Lapse]:
        """A lapse goes on through the next entry if the document is still overdue when that begins."""
        overdue: list[StatusEntry] = []
        # A review that was made while the clock was ahead keeps its day.
        entries = [entry for entry in self.entries if entry.day <= today]
        for entry, following in zip_longest(entries, entries[1:]):
            last_day = following.day if following else today
            if not entry.is_overdue(last_day):
                continue
            overdue.append(entry)
            if following is None or not following.is_overdue(last_day):
                yield self._build_lapse(overdue, following, last_day)
                overdue = []

    def apply_entry(self, entry: StatusEntry, state: DocumentState, day: date) -> DocumentState:
        """A state that was stored at the time, with what the entry says of that day in place of its own facts."""
        decided = entry.phase.state
        confirmation = entry.confirmation
        needs_changes = self._needs_changes(entry, day)
        return replace(
            state,
            approval_state=decided.approval_state,
            superseded_by=decided.superseded_by,
            review_interval=decided.review_interval,
            first_review_on=decided.first_review_on,
            first_due_on=decided.first_due_on,
            next_due_on=entry.due_on if confirmation else None,
            owner=decided.owner,
            doc_class=decided.doc_class,
            reviewed_at=confirmation.made_at if confirmation else None,
            needs_changes=needs_changes,
            fix_by=state.fix_by if needs_changes else None,
        )

    def find_status_after(self, lapse: Lapse) -> Status:
        """For one that has ended."""
        after = lapse.after
        assert after is not None
        if after.review:
            return status_by_due_date(after.due_on, lapse.last_day)
        return self.apply_entry(after, after.phase.state, lapse.last_day).status(after.due_on, lapse.last_day)

    def _follow_phases_and_reviews(self) -> Iterator[StatusEntry]:
        steps: list[tuple[tuple[datetime, int, int], Phase | PastReview]] = []
        for review in self.reviews:
            # A date may lie a little ahead of its import, and counts from then.
            steps.append(((min(review.made_at, review.recorded_at), review.event.position, 0), review))
        start = LONG_AGO
        for number, phase in enumerate(self.phases):
            start = max(start, phase.start)  # The server's clock may have been set back.
            steps.append(((start, phase.after_review, 1 + number), phase))
        steps.sort(key=itemgetter(0))

        phase = self.phases[0]
        confirmation = None
        for (moment, _, _), step in steps:
            if isinstance(step, Phase):
                phase = step
                yield self._build_entry(_to_day(moment), phase, confirmation, None)
            else:
                if step.confirms and (confirmation is None or step.made_at >= confirmation.made_at):
                    confirmation = step
                day = step.day if moment is step.made_at else _to_day(moment)
                yield self._build_entry(day, phase, confirmation, step)

    def _build_entry(
        self, day: date, phase: Phase, confirmation: PastReview | None, review: PastReview | None
    ) -> StatusEntry:
        if not phase.state.approval_state:
            phase = self._backdate_tracking(phase, confirmation)

        state = phase.state
        if not state.in_force:
            due_on = None
        elif confirmation is None:
            due_on = state.first_due_on
        else:
            given_day = self._find_given_due_date(phase, confirmation) if self.has_given_due_dates else None
            due_on = given_day or add_interval(confirmation.day, phase.policy.interval(state))
        return StatusEntry(day, phase, confirmation, due_on, review)

    def _find_given_due_date(self, phase: Phase, confirmation: PastReview) -> date | None:
        """A due date that came with a review holds from when the review was made."""
        if phase.start < confirmation.recorded_at:
            phase = next(later for later in reversed(self.phases) if later.start <= confirmation.recorded_at)
        state = phase.state
        return state.next_due_on if state.reviewed_at and _to_day(state.reviewed_at) == confirmation.day else None

    def _backdate_tracking(self, phase: Phase, confirmation: PastReview | None) -> Phase:
        """A page may be in the register, untracked, before a table tells that it was under review all along."""
        state = phase.state
        tracked = self.first_tracked.state
        was_due_before = tracked.first_due_on is not None and tracked.first_due_on < self.first_tracked.day
        is_before_tracking = not state.tracked and phase.start <= self.first_tracked.start

        if is_before_tracking and (confirmation or was_due_before):
            state = replace(
                state,
                approval_state=tracked.approval_state,
                review_interval=tracked.review_interval,
                first_review_on=tracked.first_review_on,
                first_due_on=tracked.first_due_on,
                owner=tracked.owner,
            )
        if confirmation and not state.approval_state:
            state = replace(state, approval_state="approved")
        return replace(phase, state=state)

    def _build_lapse(self, overdue: list[StatusEntry], after: StatusEntry | None, last_day: date) -> Lapse:
        first = overdue[0]
        assert first.due_on is not None
        first_day = max(first.day, first.due_on + timedelta(days=1))

        # Attest did not see it begin, so there may have been a review that no source has told of.
        known_at = first.confirmation.recorded_at if first.confirmation else self.first_tracked.start
        return Lapse(first_day, last_day, overdue, after, is_reconstructed=first_day <= _to_day(known_at))

    def _needs_changes(self, entry: StatusEntry, day: date) -> bool:
        """As Attest had it then, unless reviews that were imported later say otherwise."""
        confirmed_at = entry.confirmation.made_at if entry.confirmation else LONG_AGO
        if self._has_imported_request(confirmed_at, day):
            return True

        state = entry.phase.state
        if not state.needs_changes:
            return False
        if entry.phase.start == LONG_AGO:
            return state.reviewed_at is None or state.reviewed_at <= confirmed_at

        confirmation = entry.confirmation
        is_confirmation_recorded_later = confirmation is not None and _to_day(confirmation.recorded_at) > day
        return not (is_confirmation_recorded_later and confirmed_at > self._find_latest_request(entry))

    def _has_imported_request(self, confirmed_at: datetime, day: date) -> bool:
        """An imported “needs changes” opens no task, so it counts only for the time until a later confirmation."""
        if not any(review.confirms and review.day > day for review in self.reviews):
            return False
        return any(
            review.is_imported and review.event.outcome == "needs_changes" and review.made_at > confirmed_at
            for review in self.reviews
            if review.day <= day
        )

    def _find_latest_request(self, last: StatusEntry) -> datetime:
        """When changes were last asked for, in a review or by a source, up to that entry."""
        asked_at = LONG_AGO
        needed_changes = False
        for entry in self.entries:
            review = entry.review
            if review and review.event.outcome == "needs_changes" and not review.is_imported and not review.withdrawn:
                asked_at = review.made_at
            elif entry.phase.state.needs_changes and not needed_changes:
                asked_at = entry.phase.start
            needed_changes = entry.phase.state.needs_changes
            if entry is last:
                break
        return asked_at


def _to_day(moment: datetime) -> date:
    return date.min if moment == LONG_AGO else moment.astimezone(settings.ZONE).date()
