"""Turns what records say of their successors into the ids of documents."""

from collections.abc import Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from msgspec.structs import replace

from attest.documents.lookup import find_documents
from attest.imports import local_decisions, source_records
from attest.imports.identity import matching
from attest.imports.records import Record
from attest.imports.summary import Summary
from scoring.keys import canonical


def resolve(records: Mapping[str, Record], summary: Summary) -> dict[str, Record]:
    """Those of the records that name successors, or that another record `replaces`. Each comes after its successors."""
    successor_keys = {record.id: list(record.superseded_by) for record in records.values() if record.superseded_by}
    replacing = [record for record in records.values() if record.replaces]
    keys = {record.id for record in replacing}.union(successor_keys, *successor_keys.values())
    document_ids = _document_ids(records, keys, summary.source)

    local = local_decisions.load([document_ids[record.id] for record in replacing])
    for record in replacing:
        approved_in_attest = local[document_ids[record.id]].values.get("approval_state") == "approved"
        if record.approved or record.superseded_by or approved_in_attest:
            for replaced_id in records.keys() & record.replaces:
                successor_keys.setdefault(replaced_id, []).append(record.id)

    resolved = {}
    for record_id, record_keys in successor_keys.items():
        resolved[record_id] = _with_successors(records[record_id], record_keys, document_ids, summary)
    return {record_id: resolved[record_id] for record_id in _successors_first(resolved, document_ids)}


def _document_ids(records: Mapping[str, Record], keys: set[str], source: str) -> dict[str, str]:
    """A key may be that of a record which is not in the register yet, or of any document which is."""
    named = _records_named(records, keys)
    document_ids = {key: document.public_id for key, document in find_documents(keys - named.keys()).items()}

    record_ids = [record_id for record in named.values() for record_id in (record.id, *record.former_ids)]
    known = source_records.load(source, record_ids)
    candidates = matching.candidates(list(named.values()), records)
    sources_of = source_records.by_document({public_id for found in candidates.values() for public_id in found})
    for key, record in named.items():
        own = [known[record_id].document_id for record_id in (record.id, *record.former_ids) if record_id in known]
        joinable = [public_id for public_id in candidates.get(record.id, ()) if source not in sources_of[public_id]]
        document_ids[key] = next(iter(own or joinable), record.id)
    return document_ids


def _records_named(records: Mapping[str, Record], keys: set[str]) -> dict[str, Record]:
    """The record for each key that is a record's id or URL."""
    named = {key: records[key] for key in keys if key in records}
    other_keys = keys - named.keys()
    if other_keys:
        by_url = {canonical(record.url): record for record in records.values() if record.url}
        named |= {key: by_url[canonical(key)] for key in other_keys if canonical(key) in by_url}
    return named


def _with_successors(record: Record, keys: list[str], document_ids: Mapping[str, str], summary: Summary) -> Record:
    silent = set(record.silent) - {"superseded_by"}
    for key in keys:
        if key not in document_ids:
            message = "There is no such document. This one is retired, without that successor."
            summary.problems.append(record.problem("superseded_by", key, message))
            record = replace(record, approval_state="retired")
            silent.discard("approval_state")
    successors = dict.fromkeys(document_ids[key] for key in keys if key in document_ids)
    return replace(record, superseded_by=tuple(successors), silent=tuple(silent))


def _successors_first(records: Mapping[str, Record], document_ids: Mapping[str, str]) -> list[str]:
    """So that a chain which changes direction is never a cycle half-way. Records in a true cycle come last."""
    record_ids = {document_ids.get(record_id, record_id): record_id for record_id in records}
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for record in records.values():
        successors = [record_ids[public_id] for public_id in record.superseded_by if public_id in record_ids]
        sorter.add(record.id, *successors)
    with suppress(CycleError):
        sorter.prepare()

    ordered: list[str] = []
    while ready := sorter.get_ready():
        ordered += ready
        sorter.done(*ready)
    return list(dict.fromkeys([*ordered, *records]))
