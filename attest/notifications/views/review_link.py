"""The page that a digest's link opens. It needs no sign-in: the link's key says who the reader is."""

from http import HTTPStatus

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods
from msgspec import Struct

from attest.core.clock import clock
from attest.core.errors import Forbidden, Refused
from attest.documents import queue
from attest.documents.models import Document, Flag, Review
from attest.documents.outcomes import ALLOWED_BY_EMAIL_LINK
from attest.documents.views import buttons
from attest.notifications import links
from attest.notifications.models import Message

ALLOWED_ACTIONS = (*ALLOWED_BY_EMAIL_LINK, "snooze", "withdraw")


class Row(Struct, frozen=True):
    item: queue.QueueItem
    flag_comment: str | None
    own_review: Review | None  # one that the reader has made from a link since the digest


@login_not_required
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def review_page(request: HttpRequest) -> HttpResponse:
    digest = links.get_digest(request.GET.get("key", ""))
    documents = links.list_documents(digest)
    if request.method != "POST":
        return _render_page(request, digest, documents)

    try:
        document = _perform_action(request.POST, digest, documents)
    except Refused as refusal:
        return _render_page(request, digest, documents, refusal)
    return redirect(f"{request.get_full_path()}#document-{documents.index(document) + 1}")


def _perform_action(data: QueryDict, digest: Message, documents: list[Document]) -> Document:
    """Returns the document that was acted on."""
    fields = buttons.read_action(data)
    if fields["action"] not in ALLOWED_ACTIONS:
        raise Forbidden("Sign in to do this. A link allows only still current, needs changes and snooze.")

    documents_by_id = {document.public_id: document for document in documents}
    document = documents_by_id.get(fields["document"])
    if document is None:
        raise Forbidden("This link reaches only those of its digest's documents that are still yours.")

    fields["days"] = None  # a link gives the usual snooze, and no longer one
    buttons.perform_action(fields, document, links.get_actor(digest))
    return document


def _render_page(
    request: HttpRequest, digest: Message, documents: list[Document], refusal: Refused | None = None
) -> HttpResponse:
    rows = _build_rows(digest, documents)
    unanswered = [row for row in rows if row.item.pressing and row.own_review is None]
    context = {
        "email": digest.to,
        "rows": rows,
        "remaining": len(unanswered),
        "refusal": refusal,
        "typed": request.POST,
    }
    status = refusal.status if refusal else HTTPStatus.OK
    response = render(request, "notifications/review_link.html", context, status=status)

    # `no-referrer` would blank the Origin header too, which the CSRF check needs.
    response["Referrer-Policy"] = "strict-origin"
    response["X-Robots-Tag"] = "noindex"
    return response


def _build_rows(digest: Message, documents: list[Document]) -> list[Row]:
    today = clock().today
    open_flags = Flag.objects.open().filter(document__in=documents).order_by("pk")
    latest_comments = dict(open_flags.values_list("document", "comment"))
    return [
        Row(
            item=queue.build_item(document, today),
            flag_comment=latest_comments.get(document.pk),
            own_review=_find_own_review(document, digest),
        )
        for document in documents
    ]


def _find_own_review(document: Document, digest: Message) -> Review | None:
    review = document.last_review
    if review is None or review.recorded_at < digest.created_at:
        return None
    if review.reviewer != digest.to or review.via != "email_link":
        return None
    return review
