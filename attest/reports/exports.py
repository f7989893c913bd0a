"""Makes an export: checks what was asked for, logs it, and streams the report in its format."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal

from django.conf import settings
from msgspec import Meta

from attest.accounts.models import Person, Team
from attest.accounts.names import owner_name
from attest.core.errors import NotFound, Refused, TooLarge
from attest.documents.models import Document, Revision
from attest.history import reading, signing
from attest.history.events import Actor
from attest.history.log import writing
from attest.history.models import LogEntry
from attest.history.proofs import bundle
from attest.reports import printable, tables, workbook
from attest.reports.catalogue import HISTORY, Report
from attest.reports.selection import HELP, Filters, Selection, label

CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "jsonl": "application/jsonl",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "html": "text/html; charset=utf-8",
    "bundle": "application/zip",
}
# The open quotation mark makes it neither JSON nor a whole CSV record.
BROKEN_OFF = b'\n"INCOMPLETE: this export failed part of the way through. Do not use it.\n'


class Order(Filters, frozen=True, kw_only=True):
    as_of: Annotated[date | None, Meta(description=HELP["as_of"])] = None
    format: Literal["csv", "jsonl", "xlsx", "html", "bundle"] = "csv"


@dataclass(frozen=True)
class Export:
    file_name: str
    content_type: str
    chunks: Iterator[bytes]


def export(report: Report, order: Order, *, actor: Actor) -> Export:
    """Logged before the first byte leaves, so that one that is broken off is on record too."""
    selection = Selection(order, order.as_of)
    _check(report, order.format, selection)
    chunks = _chunks(report, order.format, selection, actor.email or actor.name)
    with writing(actor) as write:
        covered = {"log_size": selection.head.length, "revision": selection.head.revision}
        write.record(
            "export", subject=report.name, after={"format": order.format, "filters": selection.given} | covered
        )
    name = f"attest-{report.name}-{order.as_of or selection.clock.today}{suffix(order.format)}"
    return Export(name, CONTENT_TYPES[order.format], _marked_if_broken(chunks))


def suffix(format: str) -> str:
    return ".zip" if format == "bundle" else f".{format}"


def _check(report: Report, format: str, selection: Selection) -> None:
    if format not in report.formats:
        raise Refused(f"This report comes as {', '.join(report.formats)}.", "format")
    if unknown := selection.given.keys() - set(report.filters):
        name = min(unknown)
        raise Refused(f"This report has no filter {name}. It has: {', '.join(report.filters)}.", name)
    # A mistyped name would give an empty report, which reads as "nothing lapsed".
    if selection.document and not Revision.objects.filter(document=selection.document).exists():
        raise NotFound(f"There is no document {selection.document[:200]!r}, and never was.", "document")
    for name in ("owner", "team"):
        if name in selection.given and not _ever_known(owner_name(selection.given[name])):
            raise NotFound(f"There is no {name} {selection.given[name][:200]!r}, and never was.", name)


def _ever_known(owner: str) -> bool:
    places = (
        Person.objects.filter(email=owner),
        Team.objects.filter(name=owner),
        Document.objects.owned_by(owner),
        LogEntry.objects.filter(owner=owner, owner__gt=""),
    )
    return any(place.exists() for place in places)


def _chunks(report: Report, format: str, selection: Selection, by: str) -> Iterator[bytes]:
    if format == "csv":
        return tables.comma_separated(report, selection)
    if format == "jsonl":
        return reading.lines(selection.history()) if report is HISTORY else tables.jsonl(report, selection)
    if format == "bundle":
        return _bundle(selection, by)
    count = selection.history().count() if report is HISTORY else sum(1 for _ in report.rows(selection))
    if format == "xlsx" and count > workbook.MAX_ROWS:
        raise TooLarge(f"A sheet holds {workbook.MAX_ROWS:,} rows, not {count:,}. Filter, or choose CSV.", "format")
    write = workbook.write if format == "xlsx" else printable.write
    return write(report, selection, _cover(selection, by, count))


def _bundle(selection: Selection, by: str) -> Iterator[bytes]:
    tree, leaves = signing.Tree(selection.head.length), selection.history()
    nodes = tree.nodes(reading.positions(leaves) if selection.given else range(tree.size))
    lines, checkpoint = reading.lines(leaves), tree.checkpoint()
    return bundle.write(
        lines, nodes, checkpoint, signing.signer(), at=selection.clock.now, by=by, filters=selection.given
    )


def _cover(selection: Selection, by: str, count: int) -> tables.Cover:
    return tables.Cover(
        {
            "Filters": "\n".join(f"{label(name)}: {value}" for name, value in selection.given.items()) or "None",
            "Exported at": selection.clock.now,
            "Time zone": settings.TIME_ZONE,
            "Exported by": by,
            "Installation": settings.BASE_URL,
            "Rows": count,
        },
        str(signing.Tree(selection.head.length).checkpoint()),
        str(signing.signer().key),
    )


def _marked_if_broken(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A pipe or a response that has begun cannot be taken back, and may end as if all were well."""
    try:
        yield from chunks
    except Exception:
        yield BROKEN_OFF
        raise
