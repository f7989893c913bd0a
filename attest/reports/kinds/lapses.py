"""Each stretch that a document spent overdue."""

from collections.abc import Iterator
from datetime import date

from msgspec import Struct

from attest.documents.models import Document
from attest.documents.past.loading import DocumentPast
from attest.documents.past.status_history import Lapse, StatusEntry
from attest.reports.selection import Selection


class LapseRow(Struct, frozen=True, kw_only=True, gc=False):
    document: str
    title: str | None
    owner: str | None  # the last that it had in the period
    doc_class: str
    due_on: date | None
    lapsed_from: date
    lapsed_until: date | None
    days: int
    status_after: str | None
    reviewed_on: date | None
    owners: tuple[str, ...]  # each that it had, in turn
    reconstructed: bool


def read_rows(selection: Selection) -> Iterator[LapseRow]:
    for past in selection.load_pasts(Document.objects.ever_due()):
        for lapse in past.status_history.list_lapses(selection.clock.today):
            chosen = [entry for entry in _list_in_period(lapse, selection) if selection.matches(entry.phase.state)]
            if chosen:
                yield _build_row(past, lapse, chosen[-1])


def _list_in_period(lapse: Lapse, selection: Selection) -> Iterator[StatusEntry]:
    last_days = [entry.day for entry in lapse.entries[1:]] + [lapse.last_day]
    for entry, last_day in zip(lapse.entries, last_days, strict=True):
        if selection.overlaps(max(entry.day, lapse.first_day), last_day):
            yield entry


def _build_row(past: DocumentPast, lapse: Lapse, last_chosen: StatusEntry) -> LapseRow:
    state = last_chosen.phase.state
    owners = [entry.phase.state.owner for entry in lapse.entries]
    after = lapse.after
    return LapseRow(
        document=past.public_id,
        title=state.title or None,
        owner=state.owner or None,
        doc_class=state.doc_class,
        due_on=lapse.entries[0].due_on,
        lapsed_from=lapse.first_day,
        lapsed_until=lapse.last_day if after else None,
        days=(lapse.last_day - lapse.first_day).days + 1,
        status_after=past.status_history.find_status_after(lapse) if after else None,
        reviewed_on=after.review.day if after and after.review else None,
        owners=tuple(dict.fromkeys(filter(None, owners))),
        reconstructed=lapse.is_reconstructed,
    )
