"""Gives a source's records, and their documents, the ids that the source now has for them."""

from collections import defaultdict
from collections.abc import Container, Mapping

from django.db import transaction
from msgspec.structs import replace

from attest.core.plurals import join_first
from attest.documents import storage
from attest.documents.actions.ids import change_ids
from attest.documents.models import Document
from attest.history.events import Actor
from attest.history.log import Write, writing
from attest.imports import source_records
from attest.imports.records import Record
from attest.imports.summary import MAX_NAMED, Summary


@transaction.atomic
def rename_records(new_ids: Mapping[str, str], listed: Mapping[str, Record], summary: Summary, actor: Actor) -> None:
    """Takes new record ids by the old. An old id stays as an alias, unless another of the `listed` records has it."""
    source = summary.source
    in_the_way = source_records.load(source, set(new_ids.values()) - new_ids.keys())
    new_ids = {**new_ids, **{record_id: find_spare_id(source, record_id, listed) for record_id in in_the_way}}

    with writing(actor) as write:
        document_ids = {old_id: stored.document_id for old_id, stored in source_records.load(source, new_ids).items()}
        source_records.change_ids(source, new_ids)
        # A document that the record only joined keeps the id that its first source gave it.
        own_ids = {old_id: new_ids[old_id] for old_id, public_id in document_ids.items() if public_id == old_id}
        own_ids = without_taken_ids(own_ids)
        change_ids(write, own_ids)
    with writing(actor) as write:
        former_ids = {own_ids.get(public_id, public_id): old_id for old_id, public_id in document_ids.items()}
        record_ids = {public_id: new_ids[old_id] for public_id, old_id in former_ids.items()}
        give_up_keys(write, record_ids, listed, former_ids)

    examples = [f"{old_id!r} is now {new_ids[old_id]!r}" for old_id in sorted(new_ids)]
    summary.notes.append(f"Documents keep their history under new ids: {join_first(examples, MAX_NAMED)}.")


def without_taken_ids(new_ids: Mapping[str, str]) -> dict[str, str]:
    """Of these changes to documents' ids, those that take an id which is free, or is given up in another of them."""
    possible = dict(new_ids)
    in_use = Document.objects.with_ids(possible.values()).primary_keys()
    while blocked := [old_id for old_id, new_id in possible.items() if new_id in in_use and new_id not in possible]:
        for old_id in blocked:
            del possible[old_id]
    return possible


def find_spare_id(source: str, record_id: str, listed: Container[str]) -> str:
    """For one of two documents that would have the same id. No document or record has it, or is about to."""
    number = 2
    while True:
        spare_id = f"{record_id}~{number}"
        is_taken = Document.objects.filter(public_id=spare_id).exists() or source_records.load(source, [spare_id])
        if spare_id not in listed and not is_taken:
            return spare_id
        number += 1


def give_up_keys(
    write: Write, record_ids: Mapping[str, str], listed: Mapping[str, Record], former_ids: Mapping[str, str] = {}
) -> None:
    """Takes from documents the keys that only other records have now, which would otherwise find neither.

    Both mappings are by the documents' ids: each one's record, and an id that the record had and which is to find it.
    """
    holders = defaultdict(set)
    for record in listed.values():
        for key in (record.id, record.url, record.repository_link, *record.aliases):
            holders[key].add(record.id)

    stored = storage.load(record_ids)
    states = []
    for state in stored.values():
        record_id = record_ids[state.id]
        added = [former_ids[state.id], record_id] if state.id in former_ids else []
        keys = dict.fromkeys([*state.aliases, *(key for key in added if key not in (state.id, state.url))])
        taken = {key for key in (state.url, *keys) if key in holders and record_id not in holders[key]}
        aliases = tuple(key for key in keys if key not in taken)
        states.append(replace(state, aliases=aliases, url="" if state.url in taken else state.url))
    storage.save(write, states, stored)
