"""Keeps out of an import what the register cannot hold."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from attest.core.errors import Refused, TooLarge
from attest.documents import register
from attest.documents.document import check_text
from attest.documents.models import Entry
from attest.imports import source_records
from attest.imports.records import VALUES, Record, Summary
from scoring.keys import MAX_KEY_LENGTH

SHORT = MAX_KEY_LENGTH // 4  # characters that cannot be too many bytes


def by_id(records: Sequence[Record], summary: Summary) -> dict[str, Record]:
    """Without repeats, and safe to look up. A record's other values are screened by `claimed`."""
    found: dict[str, Record] = {}
    renamed = []
    for record in records:
        if record.superseded_by or record.replaces or len(record.id) > SHORT or "\0" in record.id + record.url:
            record = _storable(record, summary)
        if record.id in found:
            earlier = f" on line {line}" if (line := found[record.id].line) else ""
            summary.problems.append(record.problem("id", record.id, f"This repeats the id{earlier}, and is left out."))
        elif record.id:
            found[record.id] = record
            if record.former_ids:
                renamed.append(record)
    for record in renamed:
        found[record.id] = replace(record, former_ids=tuple(one for one in record.former_ids if one not in found))
    if shared := [url for url, count in Counter([one.url for one in found.values()]).items() if count > 1 and url]:
        summary.notes.append(f"A URL that several documents have finds none of them: {', '.join(shared[:5])}")
    return found


def claimed(record: Record, summary: Summary) -> tuple[Record, str]:
    """The record without text that cannot be stored, and its claim."""
    text = source_records.text(record)
    if len(text) > (MAX_KEY_LENGTH if text.isascii() else SHORT) or "\\u0000" in text:
        record = _storable(record, summary)
        text = source_records.text(record)
    return record, text


def check_room(source: str, records: Mapping[str, Record]) -> None:
    most = register.MAX_DOCUMENTS
    if len(records) > (room := most - Entry.objects.count()):
        new = [records[one] for one in records.keys() - set(source_records.record_ids(source)) if not records[one].gone]
        if len(new) > most or len(new) - len(source_records.candidates(new)) > room:
            raise TooLarge(f"This import would take the register past its limit of {most:,} documents.")


def _storable(record: Record, summary: Summary) -> Record:
    for field in ("id", *VALUES):
        value = getattr(record, field)
        try:
            for text in value if isinstance(value, tuple) else [value] if isinstance(value, str) else ():
                check_text(text, field)
        except Refused as error:
            summary.problems.append(record.problem(field, text[:200], str(error)))
            record = replace(record, silent=(*record.silent, field), **{field: type(value)()})
    return record
