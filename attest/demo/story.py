"""The demo's first page: one search with and without the factors, and a digest."""

from django.conf import settings
from django.http import Http404, HttpResponse
from django.shortcuts import render

from attest.accounts.access import SignedIn
from attest.core.clock import clock
from attest.documents import storage
from attest.notifications import digests
from attest.retrieval import stored
from scoring.messages import RerankRequest
from scoring.rerank import Result

QUERY = "how long must my password be"
RELEVANCE = {
    "security/passkeys-idea": 9.4,
    "security/passwords-old": 8.9,
    "notes/security-sync": 8.7,
    "security/passwords": 8.5,
    "it/reset-password": 5.2,
}


def page(request: SignedIn) -> HttpResponse:
    if not settings.DEMO:
        raise Http404
    documents = storage.load(RELEVANCE)
    answer = stored.load().rerank(RerankRequest(results=[Result(*one) for one in RELEVANCE.items()], explain=True))
    why = answer.explanations or {}
    context = {
        "query": QUERY,
        "plain": [(documents[key], score, why[key]) for key, score in RELEVANCE.items()],
        "attested": [(documents[one.id], one, why[one.id]) for one in answer.results],
        "dropped": [documents[one.id] for one in answer.dropped],
        "digest": digests.for_person(request.user.email, clock().today),
    }
    return render(request, "demo.html", context)
