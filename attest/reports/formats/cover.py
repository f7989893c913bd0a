"""The first sheet of a workbook, and the first page in print."""

from dataclasses import dataclass
from datetime import datetime

from django.conf import settings

from attest.history import signing
from attest.reports.filters import filter_label
from attest.reports.kinds.catalogue import HISTORY, Report
from attest.reports.selection import Selection


@dataclass(frozen=True)
class Cover:
    details: dict[str, str | int | datetime]  # by label
    checkpoint: str
    key: str


def count_rows(report: Report, selection: Selection) -> int:
    if report is HISTORY:
        return selection.history().count()
    return sum(1 for _ in report.rows(selection))


def build_cover(selection: Selection, exported_by: str, row_count: int) -> Cover:
    """Issues a checkpoint for the log as the selection sees it."""
    filters = [f"{filter_label(name)}: {value}" for name, value in selection.given_filters.items()]
    return Cover(
        details={
            "Filters": "\n".join(filters) or "None",
            "Exported at": selection.clock.now,
            "Time zone": settings.TIME_ZONE,
            "Exported by": exported_by,
            "Installation": settings.BASE_URL,
            "Rows": row_count,
        },
        checkpoint=str(signing.Tree(selection.head.length).checkpoint()),
        key=str(signing.get_signer().key),
    )
