"""Keeps out of an import what the register cannot hold."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from attest.core.errors import Refused, TooLarge
from attest.core.plurals import join_first
from attest.documents import limits
from attest.documents.models import Document
from attest.imports import source_records
from attest.imports.identity import matching
from attest.imports.records import VALUE_FIELDS, Record
from attest.imports.summary import MAX_NAMED, Summary
from scoring.keys import MAX_KEY_LENGTH

# So many characters are never too many bytes.
SAFE_LENGTH = MAX_KEY_LENGTH // 4


def records_by_id(records: Sequence[Record], summary: Summary) -> dict[str, Record]:
    """The records without repeats, and with keys that are safe to look up. `with_json` checks their other values."""
    by_id: dict[str, Record] = {}
    for record in records:
        if record.superseded_by or record.replaces or len(record.id) > SAFE_LENGTH or "\0" in record.id + record.url:
            record = _without_unstorable_text(record, summary)
        if record.id in by_id:
            _report_repeat(record, by_id[record.id], summary)
        elif record.id:
            by_id[record.id] = record

    # A former id that is in use again belongs to the record that has it now.
    for record in by_id.values():
        if record.former_ids:
            former_ids = tuple(former_id for former_id in record.former_ids if former_id not in by_id)
            by_id[record.id] = replace(record, former_ids=former_ids)

    url_counts = Counter([record.url for record in by_id.values()])
    shared_urls = [url for url, count in url_counts.items() if url and count > 1]
    if shared_urls:
        examples = join_first(shared_urls, MAX_NAMED)
        summary.notes.append(f"A URL that several documents have finds none of them: {examples}")
    return by_id


def with_json(record: Record, summary: Summary) -> tuple[Record, str]:
    """The record without text that cannot be stored, and its JSON."""
    values = source_records.to_json(record)
    # One look at the JSON clears nearly every record, where checking each field would double an import's time.
    safe_length = MAX_KEY_LENGTH if values.isascii() else SAFE_LENGTH
    if len(values) > safe_length or "\\u0000" in values:
        record = _without_unstorable_text(record, summary)
        values = source_records.to_json(record)
    return record, values


def check_room(source: str, records: Mapping[str, Record]) -> None:
    room = limits.MAX_DOCUMENTS - Document.objects.count()
    if len(records) <= room:
        return
    known_ids = set(source_records.record_ids(source))
    new = [record for record in records.values() if record.id not in known_ids and not record.gone]
    if len(new) > limits.MAX_DOCUMENTS or len(new) - len(matching.candidates(new)) > room:
        raise TooLarge(f"This import would take the register past its limit of {limits.MAX_DOCUMENTS:,} documents.")


def _report_repeat(record: Record, first: Record, summary: Summary) -> None:
    place = f" on line {first.line}" if first.line else ""
    summary.problems.append(record.problem("id", record.id, f"This repeats the id{place}, and is left out."))


def _without_unstorable_text(record: Record, summary: Summary) -> Record:
    for field in ("id", *VALUE_FIELDS):
        value = getattr(record, field)
        if isinstance(value, str):
            texts: tuple[str, ...] = (value,)
        elif isinstance(value, tuple):
            texts = value
        else:
            continue
        for text in texts:
            try:
                limits.check_text(text, field)
            except Refused as error:
                summary.problems.append(record.problem(field, text[:200], str(error)))
                empty = type(value)()
                record = replace(record, silent=(*record.silent, field), **{field: empty})
                break
    return record
