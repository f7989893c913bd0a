"""Which document a record belongs to, when its source gives it for the first time."""

from collections.abc import Container, Iterable, Sequence

from attest.core import bulk
from attest.documents.models import Document, DocumentKey
from attest.imports.readers.cells import normalize_words
from attest.imports.records import Record
from scoring.keys import canonical


def candidates_by_id(records: Sequence[Record]) -> dict[str, list[str]]:
    same_id = Document.objects.with_ids([record.id for record in records])
    return {public_id: [public_id] for public_id in same_id.values_list("public_id", flat=True)}


def candidates(records: Sequence[Record], listed: Container[str] = ()) -> dict[str, list[str]]:
    """For each record that may join a document, the ids of such documents, the best first.

    A record matches by its id; by a page's `document_id` or path; by any of its keys being a document's URL; or by its
    URL or id being a document's alias. A document whose id is `listed` is left for the record with that id.
    """
    found = candidates_by_id(records)
    named = {record.id: [key for key in (record.joins, record.document_id, record.url) if key] for record in records}
    existing = Document.objects.with_ids([key for keys in named.values() for key in keys]).primary_keys()
    for record_id, public_ids in named.items():
        for public_id in public_ids:
            if public_id in existing and public_id not in listed:
                found.setdefault(record_id, []).append(public_id)

    keys = {record.id: _keys(record) for record in records}
    wanted = bulk.among([key for record_keys in keys.values() for key in record_keys])
    with_url = Document.objects.filter(url_key__in=wanted, url_key__gt="")
    by_url = _unambiguous(with_url.values_list("url_key", "public_id"))
    by_alias = _unambiguous(DocumentKey.objects.filter(key__in=wanted).values_list("key", "document__public_id"))
    if not by_url and not by_alias:
        return found

    for record in records:
        matches = [by_url.get(key) for key in keys[record.id]]
        matches += [by_alias.get(canonical(key)) for key in (record.url, record.id) if key]
        for match in matches:
            if match and match not in listed:
                found.setdefault(record.id, []).append(match)
    return found


def is_another_tables(row: Record, others: Sequence[Record]) -> bool:
    """Whether a document that only these rows of other tables describe is not this row's, whatever their ids say."""
    if not row.title or any(record.is_page for record in (row, *others)):
        return False
    titled = [other for other in others if other.title]
    if not titled or any(have_same_title(row, other) for other in titled):
        return False

    keys_of_others = {key for other in others for key in _keys(other) if "://" in key}
    return keys_of_others.isdisjoint(_keys(row))


def is_another_page(page: Record, others: Sequence[Record]) -> bool:
    """Whether a document's text is held by a source that gives it neither this page's id nor its URL.

    An alias may be a guess, and the pages of two branches have one link on their Git host.
    """
    other_pages = [other for other in others if other.is_page]
    if not page.is_page or not other_pages:
        return False

    own_keys = {canonical(key) for key in (page.id, page.url) if key}
    return own_keys.isdisjoint(canonical(key) for other in other_pages for key in (other.id, other.url))


def have_same_title(first: Record, second: Record) -> bool:
    return bool(first.title) and normalize_title(first.title) == normalize_title(second.title)


def normalize_title(title: str) -> str:
    return normalize_words(title) or title


def _keys(record: Record) -> list[str]:
    return [canonical(key) for key in (record.url, record.id, record.repository_link, *record.aliases) if key]


def _unambiguous(holders: Iterable[tuple[str, str]]) -> dict[str, str | None]:
    """The document for each key, or None for a key that several documents have."""
    found: dict[str, str | None] = {}
    for key, public_id in holders:
        if found.setdefault(key, public_id) != public_id:
            found[key] = None
    return found
