"""The history, its checkpoint, the exports and the metrics over REST."""

from typing import Annotated

from django.http import HttpResponse, StreamingHttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from msgspec import Meta, Struct
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from attest.accounts.api import get_token
from attest.accounts.models import Scope
from attest.core import api, openapi
from attest.core.errors import NotFound
from attest.history import signing
from attest.history.events import Event
from attest.history.log import head
from attest.reports.downloads import download_response
from attest.reports.exports import ExportOptions, export_report
from attest.reports.filters import ReportFilters
from attest.reports.formats.catalogue import FORMATS
from attest.reports.kinds.catalogue import REPORTS
from attest.reports.known_names import check_names_are_known
from attest.reports.metrics import MetricsCollector
from attest.reports.pack.export import PackOptions, export_pack
from attest.reports.selection import Selection

MEDIA_TYPES = [file_format.content_type.partition(";")[0] for file_format in FORMATS.values()]


class HistoryQuery(ReportFilters, frozen=True, kw_only=True):
    after: Annotated[int, Meta(ge=-1, le=2**53, description="The `next` of the page before.")] = -1
    limit: Annotated[int, Meta(ge=1, le=10_000)] = 1_000


class HistoryPage(Struct, frozen=True):
    events: list[Event]
    next: int | None


class SignedHead(Struct, frozen=True):
    size: int
    checkpoint: str
    key: str


class HistoryView(APIView):
    scope = Scope.HISTORY_READ

    @extend_schema(parameters=openapi.parameters(HistoryQuery), responses=HistoryPage)
    def get(self, request: Request) -> Response:
        """Events, oldest first. Send `next` back as `after`, until it is null."""
        query = api.parse_query(request, HistoryQuery)
        selection = Selection(query)
        check_names_are_known(selection)
        entries = selection.history().filter(position__gt=query.after).order_by("position")

        # One event more than was asked for tells whether there is another page.
        events = entries[: query.limit + 1].events()
        page = events[: query.limit]
        next_after = page[-1].position if len(events) > query.limit else None
        return Response(HistoryPage(events=page, next=next_after))


class CheckpointView(APIView):
    scope = Scope.HISTORY_READ

    @extend_schema(responses=SignedHead)
    def get(self, request: Request) -> Response:
        """A signed checkpoint of the history as it stands, and the public key."""
        checkpoint = signing.Tree(head().length).checkpoint()
        key = signing.get_signer().key
        return Response(SignedHead(size=checkpoint.size, checkpoint=str(checkpoint), key=str(key)))


class ExportView(APIView):
    scope = Scope.HISTORY_READ
    http_method_names = ["get"]  # HEAD would log an export that nobody got

    @extend_schema(
        parameters=[
            OpenApiParameter("report", location="path", enum=list(REPORTS)),
            *openapi.parameters(ExportOptions),
        ],
        responses={(200, media_type): OpenApiTypes.BINARY for media_type in MEDIA_TYPES},
    )
    def get(self, request: Request, report: str) -> StreamingHttpResponse:
        """A report as a file. The register takes `as_of`; the others take `from` and `to`. Logged as an event."""
        if report not in REPORTS:
            raise NotFound(f"The reports are: pack, {', '.join(REPORTS)}.", "report")

        options = api.parse_query(request, ExportOptions)
        file = export_report(REPORTS[report], options, actor=get_token(request).acting())
        return download_response(file)


class PackView(APIView):
    scope = Scope.HISTORY_READ
    http_method_names = ["get"]  # HEAD would log an export that nobody got

    @extend_schema(
        operation_id="exports_pack",
        parameters=openapi.parameters(PackOptions),
        responses={(200, "application/zip"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request) -> StreamingHttpResponse:
        """The audit pack, for `attest verify`. A period that is not over is covered up to now. Logged as an event."""
        options = api.parse_query(request, PackOptions)
        return download_response(export_pack(options, actor=get_token(request).acting()))


class MetricsView(APIView):
    scope = Scope.METRICS_READ

    @extend_schema(exclude=True)
    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(generate_latest(MetricsCollector()), content_type=CONTENT_TYPE_LATEST)
