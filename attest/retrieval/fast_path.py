"""The fast lane: answers the usual retriever request without Django, and never waits."""

from collections.abc import Callable
from wsgiref.types import WSGIEnvironment

import msgspec

from attest.accounts.actions.tokens import digest
from attest.retrieval.answers import answer
from attest.retrieval.cache import mirror
from scoring.messages import FactorsRequest, Request, RerankRequest

DECODERS: dict[str, Callable[[bytes], Request]] = {
    "/api/v1/factors": msgspec.json.Decoder(FactorsRequest).decode,
    "/api/v1/rerank": msgspec.json.Decoder(RerankRequest).decode,
}
MAX_LENGTH_DIGITS = 6  # a body of a megabyte or more goes to the view, which knows the limit
encode = msgspec.json.Encoder().encode


def admits(environ: WSGIEnvironment) -> bool:
    """Whether the head of a request is the usual one, with a good token."""
    length, authorization = environ.get("CONTENT_LENGTH", ""), environ.get("HTTP_AUTHORIZATION", "")
    return (
        environ["PATH_INFO"] in DECODERS
        and environ["REQUEST_METHOD"] == "POST"
        and 0 < len(length) <= MAX_LENGTH_DIGITS
        and authorization.startswith("Bearer ")
        and mirror.is_at_hand()
        and digest(authorization.removeprefix("Bearer ")) in mirror.readers
    )


def response(environ: WSGIEnvironment, body: bytes) -> bytes | None:
    """None leaves an admitted request to the view after all."""
    try:
        request = DECODERS[environ["PATH_INFO"]](body)
        return None if request.is_replay or not mirror.is_at_hand(request.min_revision) else encode(answer(request))
    except Exception:
        return None  # the view meets the same error, and explains or reports it
