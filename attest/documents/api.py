"""The register and reviews over REST."""

from typing import Annotated

from drf_spectacular.utils import extend_schema
from msgspec import Meta, Struct
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from attest.accounts.api import token_of
from attest.accounts.models import Scope
from attest.core import api, openapi
from attest.core.clock import clock
from attest.documents import policies, reviews
from attest.documents.listing import Listed, Search, listed
from attest.documents.models import Entry


class DocumentPage(Struct, frozen=True):
    documents: list[Listed]
    next: str | None


class ReviewRequest(Struct, frozen=True, forbid_unknown_fields=True):
    document: Annotated[str, Meta(max_length=2048, description="Its id, URL or an alias.")]
    outcome: reviews.Outcome
    comment: str | None = None
    version: Annotated[str | int | None, Meta(description="The version read; 409 if it is out of date.")] = None
    superseded_by: Annotated[list[str], Meta(max_length=100)] | str | None = None


class ReviewResponse(Struct, frozen=True):
    revision: int
    event: int
    document: Listed


class Documents(APIView):
    """Lists documents in the order of their ids. A token that acts for a person sees what that person sees."""

    scope = Scope.DOCUMENTS_READ

    @extend_schema(parameters=openapi.parameters(Search), responses=DocumentPage)
    def get(self, request: Request) -> Response:
        now, policy = clock(), policies.current()
        found, after = api.query(request, Search).page(Entry.objects.visible_to(token_of(request).person), now.today)
        return Response(DocumentPage([listed(document, policy, now) for document in found], after))


class Reviews(APIView):
    """Records a review by the token's person, who must be the owner, a delegate or an admin."""

    scope = Scope.REVIEWS_WRITE

    @extend_schema(request=ReviewRequest, responses={201: ReviewResponse})
    def post(self, request: Request) -> Response:
        asked = api.body(request, ReviewRequest)
        receipt = reviews.review(
            asked.document,
            asked.outcome,
            actor=token_of(request).acting(),
            comment=asked.comment or "",
            version=None if asked.version is None else str(asked.version),
            superseded_by=[asked.superseded_by] if isinstance(asked.superseded_by, str) else asked.superseded_by or (),
        )
        document = listed(receipt.document, policies.current(), clock())
        return Response(ReviewResponse(receipt.revision, receipt.event, document), status=201)
