"""The register and reviews over REST."""

from datetime import date
from operator import attrgetter
from typing import Annotated

from drf_spectacular.utils import extend_schema
from msgspec import Meta, Struct
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from attest.accounts.api import get_token
from attest.accounts.models import Scope
from attest.core import api, openapi
from attest.core.clock import clock
from attest.documents import permissions, revisions
from attest.documents.actions import reviews
from attest.documents.api.schemas import DetailedDocument, describe_for
from attest.documents.outcomes import Outcome
from attest.documents.search import Search, find_matches, next_page, take_page, with_owner_resolved

FIX_BY_HELP = "With `needs_changes`: when the changes are due, from today to 365 days on. By default in 30 days."


class DocumentPage(Struct, frozen=True):
    documents: list[DetailedDocument]
    next: str | None


class ReviewRequest(Struct, frozen=True, forbid_unknown_fields=True):
    document: Annotated[str, Meta(max_length=2048, description="Its id, URL or an alias.")]
    outcome: Outcome
    comment: str | None = None
    version: Annotated[str | int | None, Meta(description="The version read; 409 if it is out of date.")] = None
    superseded_by: Annotated[list[str], Meta(max_length=100)] | str | None = None
    fix_by: Annotated[date | None, Meta(description=FIX_BY_HELP)] = None


class ReviewResponse(Struct, frozen=True):
    revision: int
    event: int
    document: DetailedDocument


class Documents(APIView):
    """Lists documents in the order of their ids. A token that acts for a person sees what that person sees."""

    scope = Scope.DOCUMENTS_READ

    @extend_schema(parameters=openapi.parameters(Search), responses=DocumentPage)
    def get(self, request: Request) -> Response:
        token = get_token(request)
        person = token.person
        search = with_owner_resolved(api.parse_query(request, Search), person)
        matches = find_matches(search, permissions.visible_to(person), clock().today)
        public_ids = list(take_page(search, matches).values_list("public_id", flat=True))
        states = sorted(revisions.latest_states(public_ids[: search.limit]), key=attrgetter("id"))
        return Response(DocumentPage(describe_for(token, states), next_page(search, public_ids)))


class Reviews(APIView):
    """Records a review by the token's person, who must be the owner, a delegate or an admin."""

    scope = Scope.REVIEWS_WRITE

    @extend_schema(request=ReviewRequest, responses={201: ReviewResponse})
    def post(self, request: Request) -> Response:
        token = get_token(request)
        body = api.parse_body(request, ReviewRequest)
        successors = [body.superseded_by] if isinstance(body.superseded_by, str) else body.superseded_by
        receipt = reviews.review(
            body.document,
            body.outcome,
            actor=token.acting(),
            comment=body.comment or "",
            version=None if body.version is None else str(body.version),
            superseded_by=successors or (),
            fix_by=body.fix_by,
        )
        (document,) = describe_for(token, [receipt.document])
        return Response(ReviewResponse(receipt.revision, receipt.event, document), status=201)
