"""The retriever API. Its tokens are checked in memory, so it needs the database only for the past."""

from collections.abc import Iterator

import msgspec
from django.http import StreamingHttpResponse
from django.http.response import HttpResponseBase
from django.utils.cache import get_conditional_response
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from attest.accounts.api import BearerAuthentication
from attest.accounts.models import Scope, Token
from attest.core import api, openapi
from attest.core.errors import Refused
from attest.documents import register
from attest.retrieval import answers, usage
from attest.retrieval.cache import mirror
from scoring.messages import (
    Changes,
    FactorsRequest,
    FactorsResponse,
    Keys,
    Question,
    RerankRequest,
    RerankResponse,
    Revision,
    UsageReport,
)
from scoring.snapshot import period


class FactorsQuery(Question, frozen=True, kw_only=True, forbid_unknown_fields=False):
    id: Keys = []


class SnapshotQuery(msgspec.Struct, frozen=True):
    since: Revision | None = None


class MirroredTokens(BearerAuthentication):
    def find(self, digest: str) -> Token | None:
        return mirror.token(digest)


class RetrieverView(APIView):
    authentication_classes = [MirroredTokens]
    scope = Scope.FACTORS_READ


class Factors(RetrieverView):
    @extend_schema(request=FactorsRequest, responses=FactorsResponse)
    def post(self, request: Request) -> Response:
        """The factor for each key: an id, a URL or an alias, with or without a `#chunk`."""
        return Response(answers.answer(api.body(request, FactorsRequest)))

    @extend_schema(
        operation_id="factors_get",
        parameters=openapi.parameters(FactorsQuery),
        responses={200: FactorsResponse, 304: None},
    )
    def get(self, request: Request) -> HttpResponseBase:
        """The same, with an ETag that changes with the revision and the time bucket."""
        fields = msgspec.structs.asdict(api.query(request, FactorsQuery))
        answer = answers.answer(FactorsRequest(ids=fields.pop("id"), **fields))
        etag = f'W/"{answer.revision}-{period(answer.as_of)}{"-stale" * answer.stale}"'
        response = Response(answer, headers={"ETag": etag, "Cache-Control": "private, no-cache"})
        return get_conditional_response(request, etag, response=response) or response


class Rerank(RetrieverView):
    @extend_schema(request=RerankRequest, responses=RerankResponse)
    def post(self, request: Request) -> Response:
        """Applies factors to a scored list, drops retired results and hands their relevance to their successors."""
        raw = api.raw_body(request)
        try:
            question = api.decoded(raw, RerankRequest)
        except Refused:
            # Python writes NaN and Infinity, which are not JSON. A number out of range is refused with its position.
            api.decoded(raw.replace(b"NaN", b"1e999").replace(b"Infinity", b"1e999"), RerankRequest)
            raise
        return Response(answers.answer(question))


class Snapshot(RetrieverView):
    @extend_schema(parameters=openapi.parameters(SnapshotQuery), responses=Changes)
    def get(self, request: Request) -> HttpResponseBase:
        """The facts and the policy, for scoring in your own process: whole, or what has changed `since` a revision."""
        if (since := api.query(request, SnapshotQuery).since) is not None:
            return Response(answers.changes(since))
        whole = answers.whole()
        return StreamingHttpResponse(_in_pieces(whole), content_type="application/json")


def _in_pieces(whole: Changes) -> Iterator[bytes]:
    """Encoding a large register in one call would hold up every other request."""
    yield msgspec.json.encode(msgspec.structs.replace(whole, documents=[])).removesuffix(b"]}")
    for start in range(0, len(whole.documents), register.BATCH):
        yield b"," * bool(start) + msgspec.json.encode(whole.documents[start : start + register.BATCH])[1:-1]
    yield b"]}"


class Usage(RetrieverView):
    @extend_schema(request=UsageReport, responses={204: None})
    def post(self, request: Request) -> Response:
        """Adds the counts of a client that scores in its own process."""
        usage.save(api.body(request, UsageReport))
        return Response(status=204)
