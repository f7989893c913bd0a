"""Searching the register, a page at a time."""

from datetime import date
from typing import Annotated, Literal

from msgspec import Meta, Struct

from attest.accounts.names import parse_owner
from attest.documents.lookup import find_document
from attest.documents.models import Document, DocumentQuerySet
from scoring.facts import Status
from scoring.keys import canonical
from scoring.rules import normalise_class_name

RARE_WORD_MATCHES = 100


class Search(Struct, frozen=True):
    id: Annotated[str, Meta(description="One document, by any of its keys.")] = ""
    q: Annotated[
        str, Meta(max_length=2048, description="A URL, or part of the first 300 characters of a title or an id.")
    ] = ""
    status: Status | Literal["", "tracked", "orphaned"] = ""
    owner: str = ""
    doc_class: str = ""
    after: Annotated[str, Meta(description="The `next` of the page before.")] = ""
    limit: Annotated[int, Meta(ge=1, le=10_000)] = 100


def find_matches(search: Search, among: DocumentQuerySet, today: date) -> DocumentQuerySet:
    """The page's documents in the order of their ids, followed by one more if there is a next page."""
    if search.id:
        document = find_document(search.id, among)
        return among.filter(pk=document.pk) if document else among.none()

    matches = _apply_filters(search, among, today).filter(public_id__gt=search.after)
    return matches.order_by("public_id")[: search.limit + 1]


def next_page(search: Search, public_ids: list[str]) -> str | None:
    """The `after` of the next page if there is one, from the ids that `find_matches` found."""
    if len(public_ids) > search.limit:
        return public_ids[search.limit - 1]
    return None


def _apply_filters(search: Search, documents: DocumentQuerySet, today: date) -> DocumentQuerySet:
    if search.q.strip():
        documents = _matching_text(documents, search.q.strip())
    if search.status == "tracked":
        documents = documents.tracked()
    elif search.status == "orphaned":
        documents = documents.orphaned()
    elif search.status:
        documents = documents.with_status(search.status, today)
    if search.owner:
        documents = documents.owned_by(parse_owner(search.owner))
    if search.doc_class:
        documents = documents.in_class(normalise_class_name(search.doc_class))
    return documents


def _matching_text(documents: DocumentQuerySet, text: str) -> DocumentQuerySet:
    url = canonical(text)
    if url.startswith("https://"):
        return documents.filter(url_key=url, url_key__gt="")

    # A rare word takes a pass over every document, which is several times faster through the narrow index alone.
    everywhere = Document.objects.filter(search_text__contains=text.casefold())
    matches = list(everywhere.values_list("search_text", flat=True)[:RARE_WORD_MATCHES])
    if len(matches) < RARE_WORD_MATCHES:
        return documents.filter(search_text__in=matches)
    return documents.filter(search_text__contains=text.casefold())
