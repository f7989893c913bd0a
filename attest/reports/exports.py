"""Makes an export: checks what was asked for, logs it, and streams the report in its format."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Annotated

from msgspec import Meta

from attest.core.errors import Refused
from attest.history.events import Actor
from attest.history.log import writing
from attest.reports.filters import HELP_TEXTS, ReportFilters
from attest.reports.formats.catalogue import FORMATS, FormatName
from attest.reports.formats.cover import warn_if_forecast
from attest.reports.kinds.catalogue import Report
from attest.reports.known_names import check_names_are_known
from attest.reports.selection import Selection

# The open quotation mark makes it neither JSON nor a whole CSV record.
INCOMPLETE_NOTICE = b'\n"INCOMPLETE: this export failed part of the way through. Do not use it.\n'


class ExportOptions(ReportFilters, frozen=True, kw_only=True):
    as_of: Annotated[date | None, Meta(description=HELP_TEXTS["as_of"])] = None
    format: FormatName = "csv"


@dataclass(frozen=True)
class ExportFile:
    name: str
    content_type: str
    chunks: Iterator[bytes]
    warning: str = ""  # it stands in the file, and the command prints it too


def export_report(report: Report, options: ExportOptions, *, actor: Actor) -> ExportFile:
    """The export is logged before its first byte leaves, so that one that is broken off is on record too."""
    selection = Selection(options, options.as_of)
    _check_report_takes(report, options.format, selection)
    check_names_are_known(selection)

    file_format = FORMATS[options.format]
    chunks = file_format.write(report, selection, actor.email_or_name)

    log_export(report.name, options.format, selection, actor=actor)

    day = options.as_of or selection.clock.today
    forecast = warn_if_forecast(selection)
    subject = f"{report.name}-forecast" if forecast else report.name
    return ExportFile(
        name=f"attest-{subject}-{day}{file_format.suffix}",
        content_type=file_format.content_type,
        chunks=mark_if_incomplete(chunks),
        warning=forecast,
    )


def log_export(subject: str, format_name: str, selection: Selection, *, actor: Actor) -> None:
    details = {
        "format": format_name,
        "filters": selection.given_filters,
        "log_size": selection.head.length,
        "revision": selection.head.revision,
    }
    with writing(actor) as write:
        write.record("export", subject=subject, after=details)


def _check_report_takes(report: Report, format_name: str, selection: Selection) -> None:
    if format_name not in report.formats:
        raise Refused(f"This report comes as {', '.join(report.formats)}.", "format")

    for name in sorted(selection.given_filters):
        if name not in report.filters:
            raise Refused(f"This report has no filter {name}. It has: {', '.join(report.filters)}.", name)


def mark_if_incomplete(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A pipe or a response that has begun cannot be taken back, and may end as if all were well."""
    try:
        yield from chunks
    except Exception:
        yield INCOMPLETE_NOTICE
        raise
