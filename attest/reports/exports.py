"""Makes an export: checks what was asked for, logs it, and streams the report in its format."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Annotated

from msgspec import Meta

from attest.accounts.models import Person, Team
from attest.accounts.names import parse_owner
from attest.core.errors import NotFound, Refused
from attest.documents.models import Document, Revision
from attest.history.events import Actor
from attest.history.log import writing
from attest.history.models import LogEntry
from attest.reports.filters import HELP_TEXTS, Filters
from attest.reports.formats.catalogue import FORMATS, FormatName
from attest.reports.kinds.catalogue import Report
from attest.reports.selection import Selection

# The open quotation mark makes it neither JSON nor a whole CSV record.
INCOMPLETE_NOTICE = b'\n"INCOMPLETE: this export failed part of the way through. Do not use it.\n'


class ExportOptions(Filters, frozen=True, kw_only=True):
    as_of: Annotated[date | None, Meta(description=HELP_TEXTS["as_of"])] = None
    format: FormatName = "csv"


@dataclass(frozen=True)
class ExportFile:
    name: str
    content_type: str
    chunks: Iterator[bytes]


def export_report(report: Report, options: ExportOptions, *, actor: Actor) -> ExportFile:
    """The export is logged before its first byte leaves, so that one that is broken off is on record too."""
    selection = Selection(options, options.as_of)
    _check_report_takes(report, options.format, selection)
    _check_names_are_known(selection)

    file_format = FORMATS[options.format]
    chunks = file_format.write(report, selection, actor.email or actor.name)

    details = {
        "format": options.format,
        "filters": selection.given_filters,
        "log_size": selection.head.length,
        "revision": selection.head.revision,
    }
    with writing(actor) as write:
        write.record("export", subject=report.name, after=details)

    day = options.as_of or selection.clock.today
    return ExportFile(
        name=f"attest-{report.name}-{day}{file_format.suffix}",
        content_type=file_format.content_type,
        chunks=_mark_if_incomplete(chunks),
    )


def _check_report_takes(report: Report, format_name: str, selection: Selection) -> None:
    if format_name not in report.formats:
        raise Refused(f"This report comes as {', '.join(report.formats)}.", "format")

    for name in sorted(selection.given_filters):
        if name not in report.filters:
            raise Refused(f"This report has no filter {name}. It has: {', '.join(report.filters)}.", name)


def _check_names_are_known(selection: Selection) -> None:
    """A mistyped name would give an empty report, which reads as "nothing lapsed"."""
    document_id = selection.document_id
    if document_id and not Revision.objects.filter(document=document_id).exists():
        raise NotFound(f"There is no document {document_id[:200]!r}, and never was.", "document")

    for name in ("owner", "team"):
        value = selection.given_filters.get(name)
        if value and not _was_ever_known(parse_owner(value)):
            raise NotFound(f"There is no {name} {value[:200]!r}, and never was.", name)


def _was_ever_known(owner: str) -> bool:
    if not owner:
        return False
    return (
        Person.objects.filter(email=owner).exists()
        or Team.objects.filter(name=owner).exists()
        or Document.objects.owned_by(owner).exists()
        or LogEntry.objects.filter(owner=owner).exists()
    )


def _mark_if_incomplete(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A pipe or a response that has begun cannot be taken back, and may end as if all were well."""
    try:
        yield from chunks
    except Exception:
        yield INCOMPLETE_NOTICE
        raise
