"""Answers the usual retriever request without Django. It runs on the event loop, so it never waits."""

from collections.abc import Callable

import msgspec
from granian.rsgi import Scope

from attest.accounts.hashing import hash_secret
from attest.retrieval import answers
from attest.retrieval.cache import cache
from scoring.messages import FactorsRequest, Request, RerankRequest

DECODERS: dict[str, Callable[[bytes], Request]] = {
    "/api/v1/factors": msgspec.json.Decoder(FactorsRequest).decode,
    "/api/v1/rerank": msgspec.json.Decoder(RerankRequest).decode,
}
# The body is received into memory in one piece.
MAX_BODY_BYTES = 1_000_000


def accepts(scope: Scope) -> bool:
    """Whether this posts a short body of a known length, with a token that may read every document's factor."""
    if scope.path not in DECODERS or scope.method != "POST":
        return False

    headers = scope.headers
    length = headers.get("content-length")
    if length is None or int(length) >= MAX_BODY_BYTES:
        return False

    scheme, _, secret = headers.get("authorization", "").partition(" ")
    return scheme == "Bearer" and cache.is_ready() and hash_secret(secret) in cache.tokens.fast_path_digests


def answer(path: str, body: bytes) -> bytes | None:
    """Return the answer as JSON, or None to leave the request to the view after all."""
    try:
        request = DECODERS[path](body)
        response = answers.answer_without_waiting(request)
    except Exception:
        # The view meets the same error, and explains or reports it.
        return None

    if response is None:
        return None
    return msgspec.json.encode(response)
