"""Searching the register, a page at a time."""

from datetime import date
from typing import Annotated

from django.db.models import Q
from msgspec import Meta
from msgspec.structs import replace

from attest.accounts.models import Person
from attest.accounts.names import parse_owner
from attest.core.errors import Refused
from attest.documents import permissions
from attest.documents.filters import Filters
from attest.documents.lookup import find_document
from attest.documents.models import Document, DocumentQuerySet
from attest.documents.pickers.directory import resolve_owner
from scoring.keys import canonical

RARE_WORD_MATCHES = 100
MAX_LENGTH = 2048
MAX_WORDS = 100
PUNCTUATION = "\"'“”„‘’«»,;:.?!()"
TEXT_HELP = "A URL, or words in any order. Each must be part of the first 300 characters of the title or the id."


class Search(Filters, frozen=True):
    id: Annotated[str, Meta(description="One document, by any of its keys.")] = ""
    q: Annotated[str, Meta(max_length=MAX_LENGTH, description=TEXT_HELP)] = ""
    after: Annotated[str, Meta(description="The `next` of the page before.")] = ""
    limit: Annotated[int, Meta(ge=1, le=10_000)] = 100


def with_owner_resolved(search: Search, viewer: Person | None) -> Search:
    """Takes a person's name for their address. An owner of that very name comes first, as figures link to it so."""
    if not search.owner or permissions.visible_to(viewer).owned_by(parse_owner(search.owner)).exists():
        return search
    return replace(search, owner=resolve_owner(search.owner, viewer))


def find_matches(search: Search, among: DocumentQuerySet, today: date) -> DocumentQuerySet:
    """The matches of every page."""
    if search.id:
        document = find_document(search.id, among)
        return among.filter(pk=document.pk) if document else among.none()

    if search.q.strip():
        among = _matching_text(among, search.q.strip())
    return among.filter(search.condition(today))


def take_page(search: Search, matches: DocumentQuerySet) -> DocumentQuerySet:
    """The page's documents in the order of their ids, followed by one more if there is a next page."""
    if search.id:
        return matches
    return matches.filter(public_id__gt=search.after).order_by("public_id")[: search.limit + 1]


def next_page(search: Search, public_ids: list[str]) -> str | None:
    """The `after` of the next page if there is one, from the ids that `take_page` took."""
    if len(public_ids) > search.limit:
        return public_ids[search.limit - 1]
    return None


def previous_page(search: Search, matches: DocumentQuerySet) -> str | None:
    """The `after` of the page before if there is one. That of the first page is empty."""
    if not search.after:
        return None
    earlier = matches.filter(public_id__lte=search.after).order_by("-public_id")
    return earlier.values_list("public_id", flat=True)[search.limit :].first() or ""


def _matching_text(documents: DocumentQuerySet, text: str) -> DocumentQuerySet:
    url = canonical(text)
    if url.startswith("https://"):
        return documents.filter(url_key=url, url_key__gt="")

    has_words = Q()
    for word in _split_words(text):
        has_words &= Q(search_text__contains=word)

    # A rare word takes a pass over every document, which is several times faster through the narrow index alone.
    everywhere = Document.objects.filter(has_words)
    matches = list(everywhere.values_list("search_text", flat=True)[:RARE_WORD_MATCHES])
    if len(matches) < RARE_WORD_MATCHES:
        return documents.filter(search_text__in=matches)
    return documents.filter(has_words)


def _split_words(text: str) -> list[str]:
    """Without the quotes and commas around them. The longest come first, as they rule out the most."""
    words = {word.strip(PUNCTUATION) or word for word in text.casefold().split()}
    if len(words) > MAX_WORDS:
        raise Refused(f"Search for up to {MAX_WORDS} words.", "q")
    return sorted(words, key=len, reverse=True)
