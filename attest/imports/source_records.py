"""Reads and writes what each source last said of its records."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import msgspec
from django.db.models import QuerySet
from msgspec.structs import replace

from attest.core import bulk
from attest.documents.models import Document
from attest.imports.models import Source, SourceRecord
from attest.imports.records import VALUE_FIELDS, Record

_encode = msgspec.json.Encoder().encode
from_json = msgspec.json.Decoder(Record).decode


class StoredRecord(NamedTuple):
    record_id: str
    document_id: str  # the document's public id
    values: str  # as `to_json` gives them


def to_json(record: Record) -> str:
    """The record's values, without what holds only for this run."""
    return _encode(replace(record, joins="", replaces=(), former_ids=(), silent=(), file="", line=0)).decode()


def fill_silent_fields(incoming: Record, previous: Record) -> Record:
    """Where the source now says nothing, what it said before still holds."""
    silent = set(VALUE_FIELDS if incoming.gone else incoming.silent)
    revived = incoming.approval_state in ("approved", "draft") and incoming.approval_state != previous.approval_state
    if revived:
        silent.discard("superseded_by")
    values = {field: getattr(previous, field) for field in silent}
    if "aliases" in silent and "document_id" not in silent and incoming.document_id != previous.document_id:
        aliases = [alias for alias in previous.aliases if alias != previous.document_id]
        values["aliases"] = (*aliases, incoming.document_id) if incoming.document_id else tuple(aliases)
    return replace(incoming, **values)


def load(source: str, record_ids: Collection[str]) -> dict[str, StoredRecord]:
    """Those of the records that the source has given before, by their ids."""
    rows = _select(source, record_ids).values_list("record_id", "document__public_id", "values")
    return {row[0]: StoredRecord(*row) for row in rows}


def load_values(source: str, record_ids: Collection[str]) -> dict[str, str]:
    """As `load`, for a caller that only compares."""
    return dict(_select(source, record_ids).values_list("record_id", "values"))


def has_any(source: str) -> bool:
    return SourceRecord.objects.filter(source__name=source).exists()


def record_ids(source: str) -> Iterable[str]:
    return SourceRecord.objects.filter(source__name=source).values_list("record_id", flat=True).iterator()


def by_document(public_ids: Collection[str]) -> dict[str, dict[str, str]]:
    """For each of the documents, the values that each of its sources last gave, by the source's name."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    records = SourceRecord.objects.filter(document__public_id__in=bulk.among(public_ids)).order_by("source")
    for public_id, source, values in records.values_list("document__public_id", "source__name", "values"):
        found[public_id][source] = values
    return found


def save(
    source: str, records: Sequence[StoredRecord], replaced_ids: Collection[str], document_pks: Mapping[str, int]
) -> None:
    """Stores the records in place of those with `replaced_ids`, which differ where a record was renamed."""
    source_pk = _take_name(source).pk
    _select(source, replaced_ids).delete()
    rows = [(source_pk, record_id, document_pks[document_id], values) for record_id, document_id, values in records]
    bulk.insert(SourceRecord, ("source_id", "record_id", "document_id", "values"), rows)


def change_ids(source: str, new_ids: Mapping[str, str]) -> None:
    """Moves what the source said under some ids to others, which are free or are given up in this call."""
    records = []
    for old in load(source, new_ids).values():
        new_id = new_ids[old.record_id]
        records.append(StoredRecord(new_id, old.document_id, to_json(replace(from_json(old.values), id=new_id))))
    document_pks = Document.objects.with_ids([record.document_id for record in records]).primary_keys()
    save(source, records, new_ids, document_pks)


def is_only_source(source: str) -> bool:
    """Whether every document in the register is one of this source's, so that there is none to join."""
    return SourceRecord.objects.filter(source__name=source).count() == Document.objects.count()


def _take_name(name: str) -> Source:
    """The source of this name. With its first records it counts as a table, unless it has a location."""
    source, _ = Source.objects.get_or_create(name=name)
    if source.location is None:
        source.location = ""
        source.save(update_fields=["location"])
    return source


def _select(source: str, record_ids: Collection[str]) -> QuerySet[SourceRecord]:
    if not record_ids:
        return SourceRecord.objects.none()
    # The range spares PostgreSQL a pass over all of the source's records while it has no statistics on them.
    return SourceRecord.objects.filter(
        bulk.is_among("record_id", record_ids),
        source=Source.objects.filter(name=source).values("pk")[:1],
        record_id__range=(min(record_ids), max(record_ids)),
    )
