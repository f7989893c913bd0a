"""The history, its checkpoint and the exports over REST."""

from typing import Annotated, Any

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from msgspec import Meta, Struct
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from attest.accounts.api import token_of
from attest.accounts.models import Scope
from attest.core import api, openapi
from attest.core.errors import NotFound
from attest.history import signing
from attest.history.events import Event
from attest.history.log import head
from attest.reports.catalogue import REPORTS
from attest.reports.exports import CONTENT_TYPES, Export, Order, export
from attest.reports.selection import Filters, Selection


class HistoryQuery(Filters, frozen=True, kw_only=True):
    after: Annotated[int, Meta(ge=-1, le=2**53, description="The `next` of the page before.")] = -1
    limit: Annotated[int, Meta(ge=1, le=10_000)] = 1_000


class HistoryPage(Struct, frozen=True):
    events: list[Event]
    next: int | None


class SignedHead(Struct, frozen=True):
    size: int
    checkpoint: str
    key: str


class ForAuditors(APIView):
    scope = Scope.HISTORY_READ


class History(ForAuditors):
    @extend_schema(parameters=openapi.parameters(HistoryQuery), responses=HistoryPage)
    def get(self, request: Request) -> Response:
        """Events, oldest first. Send `next` back as `after`, until it is null."""
        asked = api.query(request, HistoryQuery)
        leaves = Selection(asked).history().filter(position__gt=asked.after).order_by("position")
        events = leaves[: asked.limit + 1].events()
        return Response(HistoryPage(events[: asked.limit], events[-2].position if events[asked.limit :] else None))


class Checkpoint(ForAuditors):
    @extend_schema(responses=SignedHead)
    def get(self, request: Request) -> Response:
        """A signed checkpoint of the history as it stands, and the public key."""
        checkpoint = signing.Tree(head().length).checkpoint()
        return Response(SignedHead(checkpoint.size, str(checkpoint), str(signing.signer().key)))


class Exports(ForAuditors):
    http_method_names = ["get"]  # HEAD would log an export that nobody got

    @extend_schema(
        parameters=[OpenApiParameter("report", location="path", enum=list(REPORTS)), *openapi.parameters(Order)],
        responses={(200, kind.partition(";")[0]): OpenApiTypes.BINARY for kind in CONTENT_TYPES.values()},
    )
    def get(self, request: Request, report: str) -> Any:
        """A report as a file. The register takes `as_of`; the others take `from` and `to`. Logged as an event."""
        if report not in REPORTS:
            raise NotFound(f"The reports are: {', '.join(REPORTS)}.", "report")
        return download(export(REPORTS[report], api.query(request, Order), actor=token_of(request).acting()))


def download(made: Export) -> StreamingHttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, made.file_name), "Cache-Control": "no-store"}
    return StreamingHttpResponse(made.chunks, made.content_type, headers=headers)
