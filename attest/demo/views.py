"""The demo's first page: a changed document, one search with and without the factors, and a digest."""

from django.conf import settings
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from attest.accounts.access import SignedInRequest
from attest.core.clock import clock
from attest.demo import edited_page
from attest.documents.models import Document
from attest.documents.views.review_context import build_review_context
from attest.notifications import digests
from attest.retrieval import stored
from scoring.messages import RerankRequest
from scoring.rerank import Result

QUERY = "how long must my password be"
SEARCH_RESULTS = [
    Result(id="security/passkeys-idea", score=9.4),
    Result(id="security/passwords-old", score=8.9),
    Result(id="notes/security-sync", score=8.7),
    Result(id="security/passwords", score=8.5),
    Result(id="it/reset-password", score=5.2),
]


@never_cache
def page(request: SignedInRequest) -> HttpResponse:
    if not settings.DEMO:
        raise Http404

    found = Document.objects.with_ids([result.id for result in SEARCH_RESULTS])
    documents = {document.public_id: document for document in found}
    edited = Document.objects.filter(public_id=edited_page.ID).first()
    # The visitor's own imports can delete these, or give them other ids.
    if edited is None or len(documents) < len(SEARCH_RESULTS):
        return redirect("queue")

    response = stored.load().rerank(RerankRequest(results=SEARCH_RESULTS, explain=True))
    explanations = response.explanations or {}

    by_relevance = [{"document": documents[result.id], "result": result} for result in SEARCH_RESULTS]
    reranked = [
        {"document": documents[result.id], "result": result, "explanation": explanations[result.id]}
        for result in response.results
        if result.id in documents  # and not a successor that the visitor has named
    ]
    context = {
        "edited": edited,
        "review_context": build_review_context(edited, request.user.acting(), clock().today),
        "names_reporters": True,
        "query": QUERY,
        "by_relevance": by_relevance,
        "reranked": reranked,
        "dropped": [documents[result.id] for result in response.dropped],
        "digest": digests.build_for_person(request.user.email, clock().today),
    }
    return render(request, "demo/story.html", context)
