"""An import over REST."""

from typing import Annotated, Any

from django.conf import settings
from drf_spectacular.utils import extend_schema
from msgspec import Meta, Struct
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from attest.accounts.api import token_of
from attest.accounts.models import Scope
from attest.core import api
from attest.imports.records import COUNTS

EXAMPLE = {"id": "vpn", "title": "VPN access", "owner": "ada@example.org", "reviewed_at": "2026-02-11"}
FIELDS = "Each has an `id` or a `url`, and any fields of a JSON Lines import. A missing one stays; null clears it."


class BulkRequest(Struct, frozen=True, forbid_unknown_fields=True):
    documents: Annotated[list[dict[str, Any]], Meta(description=FIELDS, examples=[[EXAMPLE]])]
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
        # The readers are slow to load, and most processes never need them.
        from attest.imports import table_imports
        from attest.imports.readers import tables, values

        asked = api.body(request, BulkRequest)
        summary = table_imports.import_table(
            asked.source,
            tables.of_objects("documents", enumerate(asked.documents)),
            values.Options(zone=settings.ZONE),
            actor=token_of(request).acting(),
            reviews=False,
            complete=asked.complete,
            dry_run=asked.dry_run,
        )
        problems = [
            DocumentProblem(one.line, one.field, one.value, one.message.replace("--date-order", "an ISO date"))
            for one in summary.problems
        ]
        counts = {name: getattr(summary, name) for name in ("revision", *COUNTS, "reviews")}
        return Response(BulkResponse(**counts, problems=problems, notes=summary.notes))
