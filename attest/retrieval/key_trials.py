"""Tries one key as a retriever would, and says what it finds or nearly finds."""

from collections.abc import Iterator

from django.db.models import Q
from msgspec import Struct

from attest.documents.models import Document, DocumentKey, DocumentQuerySet
from attest.retrieval.cache import cache
from scoring.keys import canonical, with_chunks_cut
from scoring.paths import read_paths
from scoring.snapshot import Snapshot

MAX_NEAR_MISSES = 5
SHARED_KEY = "Has this key, but not to itself."


class NearMiss(Struct, frozen=True):
    document: Document
    reason: str
    source: str = ""  # with which the key finds it


class Trial(Struct, frozen=True):
    document: Document | None
    near_misses: list[NearMiss]
    is_source_unknown: bool


def try_key(key: str, source: str, among: DocumentQuerySet) -> Trial:
    """A key that finds a document outside `among` reads as one that finds none."""
    snapshot, _ = cache.current()
    with snapshot.lock:
        facts = snapshot.index.find(key, source)
        page_ids = list(snapshot.index.pages_of(source).pages) if source else []

    document = among.with_ids([facts.id]).first() if facts else None
    return Trial(
        document=document,
        near_misses=[] if document else _list_near_misses(key, among, snapshot),
        is_source_unknown=bool(source) and not among.with_ids(page_ids).exists(),
    )


def _list_near_misses(key: str, among: DocumentQuerySet, snapshot: Snapshot) -> list[NearMiss]:
    found: dict[int, NearMiss] = {}
    for condition, reason in _list_similar_key_filters(key):
        room = MAX_NEAR_MISSES - len(found)
        for document in among.filter(condition).exclude(pk__in=found).order_by("public_id")[:room]:
            found[document.pk] = NearMiss(document, reason, _find_source(key, document, snapshot))
    return sorted(found.values(), key=lambda miss: not miss.source)


def _list_similar_key_filters(key: str) -> Iterator[tuple[Q, str]]:
    """Yields a filter and a reason for each way in which a key may resemble this one, the closest first."""
    stem = min(with_chunks_cut(key.strip()), key=len, default="")
    if not stem:
        return

    spelling = canonical(stem)
    is_padded = key != key.strip()
    yield _has_key("exact", spelling), "Has this key without the spaces around it." if is_padded else SHARED_KEY
    yield _has_key("iexact", spelling), "Differs only in upper and lower case."

    address = spelling.partition("?")[0]
    if address.startswith("https://"):
        yield _has_key("exact", address) | _has_key("startswith", f"{address}?"), "Differs only in the URL's query."

    parts = next(read_paths(stem.replace("#", "/"))).parts  # a `#` that is still there starts a route
    name = parts[-1]
    if len(parts) > 1:
        yield _has_key("iendswith", f"/{parts[-2]}/{name}"), "Ends in the same folder and name."
    if name.strip("."):
        yield _has_key("iendswith", f"/{name}") | _has_key("iexact", name), "Ends in the same name."
        yield _has_key("icontains", f"/{name.rpartition('.')[0] or name}."), "Has that name with another extension."


def _has_key(lookup: str, text: str) -> Q:
    aliases = DocumentKey.objects.filter(**{f"key__{lookup}": text})
    by_id = Q(**{f"public_id__{lookup}": text})
    by_url = Q(**{f"url_key__{lookup}": text})
    return by_id | by_url | Q(pk__in=aliases.values("document"))


def _find_source(key: str, document: Document, snapshot: Snapshot) -> str:
    """Returns the name of a source with which the key finds the document, or an empty string."""
    sources = document.source_records.order_by("source__name").values_list("source__name", flat=True)
    for source in sources:
        with snapshot.lock:
            facts = snapshot.index.find(key, source)
        if facts and facts.id == document.public_id:
            return source
    return ""
