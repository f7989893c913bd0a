"""The REST endpoint that imports documents in bulk."""

from typing import Annotated, Any

from django.conf import settings
from drf_spectacular.utils import extend_schema
from msgspec import Meta, Struct
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from attest.accounts.api import get_token
from attest.accounts.models import Scope
from attest.core import api
from attest.imports import source_settings
from attest.imports.readers.config import parse_config
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.remedies import Remedies
from attest.imports.readers.tables import json_lines
from attest.imports.records import Problem
from attest.imports.summary import Summary
from attest.imports.table_imports import import_table

EXAMPLE = {"id": "vpn", "title": "VPN access", "owner": "ada@example.org", "reviewed_at": "2026-02-11"}
DOCUMENTS_HELP = (
    "Each has an `id` or a `url`, and any fields of a JSON Lines import. A missing one stays; null clears it."
)

REMEDIES = Remedies(
    date_order="Send an ISO date, such as 2026-03-31.",
    id_prefix="If they are other documents, send them with ids of their own.",
    column="To have it read, send it as `{field}`.",
)


class BulkRequest(Struct, frozen=True, forbid_unknown_fields=True):
    documents: Annotated[list[dict[str, Any]], Meta(description=DOCUMENTS_HELP, examples=[[EXAMPLE]])]
    source: Annotated[str, Meta(min_length=1, max_length=200)] = "api"
    complete: Annotated[bool, Meta(description="Whatever the source gave before and is not listed has left.")] = False
    dry_run: bool = False


class DocumentProblem(Struct, frozen=True):
    index: int
    field: str
    value: str
    message: str


class BulkResponse(Struct, frozen=True):
    revision: int
    added: int
    updated: int
    unchanged: int
    gone: int
    forgotten: int
    reviews: int
    problems: list[DocumentProblem]
    notes: list[str]


class Bulk(APIView):
    """Adds and updates documents by the rules of an import. Good values go in, and the others are listed."""

    scope = Scope.DOCUMENTS_WRITE

    @extend_schema(request=BulkRequest, responses=BulkResponse)
    def post(self, request: Request) -> Response:
        body = api.parse_body(request, BulkRequest)
        config = parse_config(source_settings.recall_config(body.source))
        summary = import_table(
            body.source,
            json_lines.build_table("documents", body.documents, first_line=0),
            ReadOptions(zone=settings.ZONE, config=config, remedies=REMEDIES),
            actor=get_token(request).acting(),
            reviews=False,
            complete=body.complete,
            dry_run=body.dry_run,
        )
        return Response(_present_summary(summary))


def _present_summary(summary: Summary) -> BulkResponse:
    return BulkResponse(
        revision=summary.revision,
        added=summary.added,
        updated=summary.updated,
        unchanged=summary.unchanged,
        gone=summary.gone,
        forgotten=summary.forgotten,
        reviews=summary.reviews,
        problems=[_present_problem(problem) for problem in summary.problems],
        notes=summary.notes,
    )


def _present_problem(problem: Problem) -> DocumentProblem:
    return DocumentProblem(index=problem.line, field=problem.field, value=problem.value, message=problem.message)
