"""Turns what records say of their successors into the ids of documents."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from msgspec.structs import replace

from attest.documents import register
from attest.imports import local_decisions, source_records
from attest.imports.records import Record, Summary
from scoring.keys import canonical


def resolved(records: Mapping[str, Record], summary: Summary) -> dict[str, Record]:
    """Those of the records that name successors, or that another record `replaces`. Each comes after its successors."""
    named = defaultdict[str, list[str]](list, {r.id: [*r.superseded_by] for r in records.values() if r.superseded_by})
    replacing = [record for record in records.values() if record.replaces]
    ids = _document_ids(records, {r.id for r in replacing}.union(named, *named.values()), summary)
    past = local_decisions.load([ids[record.id] for record in replacing])
    for record in replacing:
        if record.approved or record.superseded_by or past[ids[record.id]].decided.get("approval_state") == "approved":
            for replaced in records.keys() & record.replaces:
                named[replaced].append(record.id)
    found = {one: _with_successors(records[one], keys, ids, summary) for one, keys in named.items()}
    return {one: found[one] for one in _successors_first(found, ids)}


def _successors_first(records: Mapping[str, Record], ids: Mapping[str, str]) -> list[str]:
    """So that a chain which changes direction is never a cycle half-way. Records in a true cycle come last."""
    record_of = {ids.get(one, one): one for one in records}
    sorter = TopologicalSorter[str]()
    for record in records.values():
        sorter.add(record.id, *(record_of[one] for one in record.superseded_by if one in record_of))
    with suppress(CycleError):
        sorter.prepare()
    ordered: list[str] = []
    while ready := sorter.get_ready():
        ordered += ready
        sorter.done(*ready)
    return list(dict.fromkeys([*ordered, *records]))


def _with_successors(record: Record, keys: list[str], ids: Mapping[str, str], summary: Summary) -> Record:
    silent = set(record.silent) - {"superseded_by"}
    if missing := [key for key in keys if key not in ids]:
        message = "There is no such document. This one is retired, without that successor."
        summary.problems += [record.problem("superseded_by", key, message) for key in missing]
        record, silent = replace(record, approval_state="retired"), silent - {"approval_state"}
    found = dict.fromkeys(ids[key] for key in keys if key in ids)
    return replace(record, superseded_by=tuple(found), silent=tuple(silent))


def _document_ids(records: Mapping[str, Record], keys: set[str], summary: Summary) -> dict[str, str]:
    """A key may be that of a record which is not in the register yet, or of any document which is."""
    listed = {key: records[key] for key in keys if key in records}
    if others := keys - listed.keys():
        by_url = {canonical(record.url): record for record in records.values() if record.url}
        listed |= {key: by_url[canonical(key)] for key in others if canonical(key) in by_url}
    known = source_records.load(
        summary.source, [one for record in listed.values() for one in (record.id, *record.former_ids)]
    )
    candidates = source_records.candidates(list(listed.values()), records)
    taken = source_records.on(register.load([one for found in candidates.values() for one in found]).values())
    ids = {key: document.id for key in keys - listed.keys() if (document := register.find(key))}
    for key, record in listed.items():
        claimed = [known[one][0] for one in (record.id, *record.former_ids) if one in known]
        joined = [one for one in candidates.get(record.id, ()) if summary.source not in dict(taken[one])]
        ids[key] = [*claimed, *joined, record.id][0]
    return ids
