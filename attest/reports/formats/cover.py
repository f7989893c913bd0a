"""The first sheet of a workbook, and the first page in print."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.conf import settings

from attest.history import signing
from attest.reports.filters import filter_label
from attest.reports.kinds.catalogue import HISTORY, LAPSES, REGISTER, Report
from attest.reports.selection import Selection

RECONSTRUCTION_NOTES = {
    REGISTER.name: "A reconstructed row's status rests on dates that were imported later. Reviews may be missing.",
    LAPSES.name: "A reconstructed lapse rests on imported dates alone. Reviews may be missing.",
}


class RowCount(NamedTuple):
    total: int
    reconstructed: int = 0


@dataclass(frozen=True)
class Cover:
    title: str
    details: dict[str, str | int | datetime]  # by label
    checkpoint: str
    key: str


def count_rows(report: Report, selection: Selection) -> RowCount:
    if report is HISTORY:
        return RowCount(selection.history().count())

    total = 0
    reconstructed = 0
    for row in report.rows(selection):
        total += 1
        reconstructed += getattr(row, "reconstructed", False)
    return RowCount(total, reconstructed)


def warn_if_forecast(selection: Selection) -> str:
    """Empty unless the selection is of a day that has not come."""
    today = selection.clock.today
    if selection.as_of is None or selection.as_of <= today:
        return ""
    return f"This is a forecast, not a record: the register on {selection.as_of} if nothing is done after {today}."


def build_cover(report: Report, selection: Selection, exported_by: str, row_count: RowCount) -> Cover:
    """Issues a checkpoint for the log as the selection sees it."""
    title = report.title
    details: dict[str, str | int | datetime] = {}
    if forecast := warn_if_forecast(selection):
        title += " (forecast)"
        details["Forecast"] = forecast

    # The reports of a pack share one selection, of which each uses a part.
    filters = {name: value for name, value in selection.given_filters.items() if name in report.filters}
    details |= {
        "Filters": "\n".join(f"{filter_label(name)}: {value}" for name, value in filters.items()) or "None",
        "Exported at": selection.clock.now,
        "Time zone": settings.TIME_ZONE,
        "Exported by": exported_by,
        "Installation": settings.BASE_URL,
        "Rows": row_count.total,
    }
    if report.name in RECONSTRUCTION_NOTES:
        details["Reconstructed rows"] = row_count.reconstructed
    if row_count.reconstructed:
        details["Note"] = RECONSTRUCTION_NOTES[report.name]

    return Cover(
        title=title,
        details=details,
        checkpoint=str(signing.Tree(selection.head.length).checkpoint()),
        key=str(signing.get_signer().key),
    )
