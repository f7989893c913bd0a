"""Reads and stores documents. Every change to one ends in `store`, inside a write."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date
from operator import attrgetter

from msgspec.structs import replace

from attest.core import bulk
from attest.core.clock import clock
from attest.core.errors import NotFound, Refused
from attest.documents import policies
from attest.documents.document import MAX_DOCUMENTS as MAX_DOCUMENTS
from attest.documents.document import Document, encode
from attest.documents.models import Entry, EntrySet, Link, Revision
from attest.history.log import Write
from scoring.keys import canonical, shared_keys, url_key, with_chunks_cut
from scoring.policy import Policy
from scoring.rules import class_by

BATCH = 5_000
ENTRY_COLUMNS = ("id", "url_key", "words", "owner", "doc_class", "tracked", "standing", "due_on", "state")
REVISION_COLUMNS = ("number", "document", "state")
LINK_COLUMNS = ("kind", "value", "document")

_keys = attrgetter("id", "url", "aliases", "family")


def find(key: str, among: EntrySet | None = None) -> Document | None:
    """By id, else by URL, else by alias. A URL or an alias that two documents claim finds neither."""
    entries = Entry.objects.all() if among is None else among
    for cut in with_chunks_cut("" if "\0" in key else key):
        aliased = Link.objects.filter(kind=Link.Kind.ALIAS, value=canonical(cut)).values("document")
        for condition in ({"id": cut}, {"url_key": canonical(cut), "url_key__gt": ""}, {"id__in": aliased}):
            if found := entries.filter(**condition)[:2].documents():
                return found[0] if len(found) == 1 else None
    return None


def get(key: str, among: EntrySet | None = None, field: str = "document") -> Document:
    if document := find(key, among):
        return document
    raise NotFound(f"There is no document {key[:200]!r}.", field)


def load(ids: Collection[str]) -> dict[str, Document]:
    return {one.id: one for one in Entry.objects.filter(id__in=bulk.among(ids)).documents()} if ids else {}


def batches(entries: EntrySet) -> Iterator[list[Document]]:
    """Every one of the documents, in the order of their ids, in flat memory."""
    batch = entries.order_by("id")[:BATCH].documents()
    while batch:
        yield batch
        batch = entries.filter(id__gt=batch[-1].id).order_by("id")[:BATCH].documents()


def everything() -> Iterator[Document]:
    for batch in batches(Entry.objects.all()):
        yield from batch


def changes(after: int, until: int) -> Iterator[tuple[str, str]]:
    """The id and JSON of each document revised in that span, oldest first. A forgotten one's JSON is empty."""
    span = Revision.objects.filter(number__gt=after, number__lte=until).order_by("number", "id")
    return span.values_list("document", "state").iterator(BATCH)


def derived(document: Document, policy: Policy) -> Document:
    doc_class = document.given_class or class_by(policy.rules, document)
    changed = bool(document.reviewed_version and document.version not in ("", document.reviewed_version))
    if doc_class == document.doc_class and changed == document.changed_since_review:
        return document
    return replace(document, doc_class=doc_class, changed_since_review=changed)


def save(write: Write, documents: Iterable[Document], stored: Mapping[str, Document]) -> list[Document]:
    """Stores and returns those that differ from their entry in `stored`. One that has no entry there must be new."""
    policy, changed = policies.current(), []
    for document in documents:
        if document.recorded_at is None:
            document = replace(document, recorded_at=write.now)
        if (document := derived(document, policy)) != stored.get(document.id):
            changed.append(document)
    store(write, changed, stored, policy)
    return changed


def store(write: Write, changed: Sequence[Document], stored: Mapping[str, Document], policy: Policy) -> None:
    """The second half of `save`, for documents that are derived already."""
    if not changed:
        return
    _remove([(stored[one.id], one) for one in changed if one.id in stored])
    states = [encode(document).decode() for document in changed]
    now, number = clock(write.now), write.revise()
    pairs = list(zip(changed, states, strict=True))
    bulk.insert(Revision, REVISION_COLUMNS, ((number, one.id, state) for one, state in pairs))
    bulk.insert(Entry, ENTRY_COLUMNS, (_entry(one, state, policy.due_on(one, now)) for one, state in pairs))
    bulk.insert(Link, LINK_COLUMNS, [link for one in changed for link in _links(one)])


def forget(write: Write, documents: Collection[Document]) -> None:
    _remove([(one, Document(id="")) for one in documents])
    bulk.insert(Revision, REVISION_COLUMNS, [(write.revise(), one.id, "") for one in documents])


def check_no_cycle(document_id: str, successors: Iterable[str], pending: Mapping[str, Document] | None = None) -> None:
    """`pending` holds documents that this write has changed and not yet saved."""
    pending, seen, frontier = pending or {}, set[str](), set(successors)
    while frontier:
        if document_id in frontier:
            raise Refused(f"{document_id!r} would be its own successor, directly or through a chain.", "superseded_by")
        seen |= frontier
        reached = [pending[one] for one in frontier if one in pending]
        reached += load([one for one in frontier if one not in pending]).values()
        frontier = {successor for document in reached for successor in document.superseded_by} - seen


def _remove(changes: Collection[tuple[Document, Document]]) -> None:
    """Each change is a document before and after. The keys that it gives up are kept, for a replay to find it by."""
    if changes:
        ids = bulk.among([old.id for old, _ in changes])
        Entry.objects.filter(id__in=ids).delete()
        Link.objects.filter(document__in=ids).exclude(kind=Link.Kind.FORMER).delete()
        moved = [(old, new) for old, new in changes if _keys(old) != _keys(new)]
        given_up = [("former", key, old.id) for old, new in moved for key in shared_keys(old) - shared_keys(new)]
        bulk.insert(Link, LINK_COLUMNS, given_up)


def _entry(document: Document, state: str, due_on: date | None) -> tuple[object, ...]:
    standing = document.status(None, date.min)
    # Short enough for PostgreSQL to index. The id comes first, so that an import appends to that index.
    words = f"{document.id[:300]}\n{document.title}".casefold()[:650]
    searched = document.id, url_key(document), words, document.owner, document.doc_class
    return *searched, standing != "untracked", standing, due_on and due_on.isoformat(), state


def _links(document: Document) -> list[tuple[str, str, str]]:
    if not (document.aliases or document.delegates or document.superseded_by):
        return []
    lists = {
        "alias": map(canonical, document.aliases),
        "delegate": document.delegates,
        "successor": document.superseded_by,
    }
    return [(kind, value, document.id) for kind, values in lists.items() for value in dict.fromkeys(values)]
