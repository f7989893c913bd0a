"""What each source last said of its records, and which document each record belongs to."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Sequence

import msgspec
from msgspec.structs import replace

from attest.core import bulk
from attest.documents.document import Document, encode
from attest.documents.models import Claim, Entry, Link, Source
from attest.imports.records import VALUES, Record
from scoring.keys import canonical

decode = msgspec.json.Decoder(Record).decode


def text(record: Record) -> str:
    return encode(replace(record, replaces=(), former_ids=(), silent=(), file="", line=0)).decode()


def filled(record: Record, last: Record) -> Record:
    """The record, with the source's earlier word where it now says nothing."""
    silent = set(VALUES if record.gone else record.silent)
    if record.approval_state in ("approved", "draft") and record.approval_state != last.approval_state:
        silent.discard("superseded_by")
    return replace(record, **{field: getattr(last, field) for field in silent})


def load(source: str, record_ids: Collection[str]) -> dict[str, tuple[str, str]]:
    """For each record that the source has given before, its document's id and its `text`."""
    # The range spares PostgreSQL a pass over all of the source's claims while it has no statistics on them.
    span = min(record_ids, default=""), max(record_ids, default="")
    number = Source.objects.filter(name=source).values("pk")[:1]
    claims = Claim.objects.filter(source=number, record__range=span, record__in=bulk.among(record_ids))
    return {record: (document, said) for record, document, said in claims.values_list("record", "document", "values")}


def record_ids(source: str) -> Iterable[str]:
    return Claim.objects.filter(source__name=source).values_list("record", flat=True).iterator()


def on(documents: Iterable[Document]) -> dict[str, list[tuple[str, str]]]:
    """Each document's sources, with their `text`. A record's id is always its document's id or one of its aliases."""
    keys = [key for document in documents for key in (document.id, *document.aliases)]
    sources = dict(Source.objects.values_list("id", "name"))
    claims = Claim.objects.filter(source__in=list(sources), record__in=bulk.among(keys))
    found = defaultdict[str, list[tuple[str, str]]](list)
    for document, source, said in claims.values_list("document", "source", "values"):
        found[document].append((sources[source], said))
    return found


def store(source: str, claims: Sequence[tuple[str, str, str]], dropped: Collection[str]) -> None:
    """Each claim is a record's id, its document's id and its `text`."""
    number = Source.objects.get_or_create(name=source)[0].pk
    Claim.objects.filter(source=number, record__in=bulk.among(dropped)).delete()
    bulk.insert(Claim, ("source_id", "record", "document", "values"), [(number, *claim) for claim in claims])


def are_all(source: str) -> bool:
    """Whether every document in the register is one of this source's, so that there is none to join."""
    return Claim.objects.filter(source__name=source).count() == Entry.objects.count()


def candidates(
    records: Sequence[Record], listed: Container[str] = (), by_id_only: bool = False
) -> dict[str, list[str]]:
    """For each record that may join a document, the ids of those with its id, its URL or one of them as an alias.

    A document whose id is `listed` is left for the record with that id.
    """
    ids = bulk.among([record.id for record in records])
    found = {one: [one] for one in Entry.objects.filter(id__in=ids).values_list("id", flat=True)}
    if by_id_only:
        return found
    keys = {one.id: [canonical(key) for key in (one.url, one.id, *one.aliases) if key] for one in records}
    wanted = bulk.among([key for own in keys.values() for key in own])
    by_url = _sole(Entry.objects.filter(url_key__in=wanted, url_key__gt="").values_list("url_key", "id"))
    by_alias = _sole(Link.objects.filter(kind=Link.Kind.ALIAS, value__in=wanted).values_list("value", "document"))
    for record in records if by_url or by_alias else ():
        own = keys[record.id]
        url_and_id = own[:2] if record.url else own[:1]
        matches = [*map(by_url.get, own), *map(by_alias.get, url_and_id)]
        if free := [one for one in matches if one and one not in listed]:
            found.setdefault(record.id, []).extend(free)
    return found


def _sole(pairs: Iterable[tuple[str, str]]) -> dict[str, str | None]:
    found: dict[str, str | None] = {}
    for key, document in pairs:
        found[key] = None if key in found else document
    return found
