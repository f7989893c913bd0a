"""The register's page."""

from datetime import date
from typing import Any, NamedTuple

from django.http import HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import date as date_text
from django.utils.timezone import localtime
from django.views.decorators.http import require_safe

from attest.accounts.access import SignedInRequest
from attest.accounts.models import Person
from attest.accounts.names import parse_owner
from attest.core.clock import clock
from attest.core.forms import show_refusals_on
from attest.core.template_tags import words
from attest.documents import permissions
from attest.documents.forms.documents import SearchForm
from attest.documents.models import Document, DocumentQuerySet, is_overdue
from attest.documents.outcomes import CONFIRMING
from attest.documents.pickers.directory import Directory
from attest.documents.search import Search, find_matches, next_page, previous_page, take_page, with_owner_resolved
from attest.documents.summaries import label_change

PAGE_SIZE = 40
FIELDS = (
    "public_id",
    "title",
    "owner__name",
    "doc_class",
    "base_status",
    "reviewed_at",
    "last_review__outcome",
    "last_review__reviewer",
    "last_review__reviewed_at",
    "due_on",
    "changed_since_review",
    "reviewed_share",
    "gone",
    "needs_changes",
    "flagged",
)


class Row(NamedTuple):
    document: Document
    status: str
    change_label: str
    last_review: str


@require_safe
def page(request: SignedInRequest) -> HttpResponse:
    form = SearchForm(request.GET)
    context: dict[str, Any] = {"form": form}
    if form.is_valid():
        with show_refusals_on(form):
            search = with_owner_resolved(Search(**form.cleaned_data, limit=PAGE_SIZE), request.user)
            context |= _list_matches(search, permissions.visible_to(request.user), clock().today)
            context["filters_on"] = _describe_filters(search)
            if search.owner and not context["count"]:
                context["similar_owners"] = _offer_similar_owners(search, request.user)
    return render(request, "documents/register.html", context)


def _list_matches(search: Search, among: DocumentQuerySet, today: date) -> dict[str, Any]:
    matches = find_matches(search, among, today)
    rows = matches.select_related("owner", "last_review").only(*FIELDS).annotate(overdue=is_overdue(today))
    documents = list(take_page(search, rows))
    after = next_page(search, [document.public_id for document in documents])
    return {
        "rows": [_build_row(document, today) for document in documents[:PAGE_SIZE]],
        "previous_after": previous_page(search, matches),
        "after": after,
        "count": matches.count() if after or search.after else len(documents),
    }


def _build_row(document: Document, today: date) -> Row:
    return Row(document, document.status(today), label_change(document), _describe_last_review(document))


def _describe_last_review(document: Document) -> str:
    """It stands under the day of the last confirmation, so any other review says what it was and when."""
    review = document.last_review
    if review is None:
        return ""

    by_whom = f"by {review.reviewer}" if review.reviewer else ""
    if review.outcome in CONFIRMING and review.reviewed_at == document.reviewed_at:
        return by_whom
    return f"“{words(review.outcome)}” on {date_text(localtime(review.reviewed_at))} {by_whom}".strip()


def _offer_similar_owners(search: Search, viewer: Person) -> list[tuple[str, str]]:
    """For a part of a name, or a misspelt one: whom it may stand for, with the address of each one's list."""
    directory = Directory(viewer)
    owner = parse_owner(search.owner)
    if directory.get(owner):
        return []
    similar = directory.find_similar(owner)
    return [(contact.label, search.for_owner(contact.owner).path(search.q)) for contact in similar]


def _describe_filters(search: Search) -> list[tuple[str, str]]:
    """Each filter that is on, in words, with the address of the list without it."""
    described = [(label, others.path(search.q)) for label, others in search.describe()]
    if search.q:
        described.insert(0, (f"Matching “{search.q}”", search.path()))
    return described
