"""The page that a digest's link opens. It needs no sign-in: the link's key says who the reader is."""

from urllib.parse import urlencode

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from attest.core.clock import clock
from attest.documents import queue
from attest.documents.models import Document, Review
from attest.documents.views import review_rounds
from attest.notifications import links


@login_not_required
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def review_page(request: HttpRequest) -> HttpResponse:
    response = review_rounds.respond(request, _build_round(request.GET.get("key", "")))

    # `no-referrer` would blank the Origin header too, which the CSRF check needs.
    response["Referrer-Policy"] = "strict-origin"
    response["X-Robots-Tag"] = "noindex"
    return response


def _build_round(key: str) -> review_rounds.Round:
    digest = links.get_digest(key)
    reader = links.get_actor(digest)
    documents = links.list_documents(digest)
    reachable = Document.objects.filter(pk__in=[document.pk for document in documents])
    pressing = queue.pressing_documents(queue.asked_of(reader.email), clock().today, reader=reader.email)

    waiting_ids = set()
    for document in pressing.filter(pk__in=reachable).select_related("last_review"):
        if not _is_answered(document, review_rounds.find_own_review(document, reader, digest.created_at)):
            waiting_ids.add(document.public_id)

    return review_rounds.Round(
        reader=reader,
        address=f"{reverse('review-link')}?{urlencode({'key': key})}",
        started_at=digest.created_at,
        reachable=reachable,
        ids=[document.public_id for document in documents],
        waiting_ids=waiting_ids,
        total=len(documents),
        waiting_elsewhere=pressing.exclude(pk__in=reachable).count(),
    )


def _is_answered(document: Document, own_review: Review | None) -> bool:
    """An answer may leave a document pressing, as when it is gone. Only an edit or a flag since then asks again."""
    return own_review is not None and own_review.version == document.version and not document.flagged
