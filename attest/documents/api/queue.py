"""A person's queue over REST."""

from datetime import datetime
from typing import Annotated

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from msgspec import Meta, Struct
from msgspec.structs import asdict
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from attest.accounts.api import get_token
from attest.accounts.models import Scope, Token
from attest.core import api, openapi
from attest.core.clock import clock
from attest.core.errors import Forbidden
from attest.documents import feedback, queue, revisions
from attest.documents.api.schemas import DetailedDocument, describe_for
from attest.documents.feedback import ChangeRequest
from attest.documents.models import Flag

NEEDS_A_PERSON = (
    "A service token acts for no person, so it has no queue. Make a token under Account → Tokens, "
    "or with `attest token create NAME --scope documents:read --user EMAIL`."
)


class QueueQuery(Struct, frozen=True):
    snoozed: Annotated[bool, Meta(description="Lists the snoozed documents in place of the others.")] = False
    after: Annotated[int, Meta(ge=0, le=10**9, description="The `next` of the page before.")] = 0
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100


class OpenFlag(Struct, frozen=True):
    reporter: str
    at: datetime
    comment: str | None
    count: Annotated[int, Meta(description="How often it was sent.")]


class RequestedChange(Struct, frozen=True):
    reviewer: str | None
    at: datetime
    comment: str | None


class QueuedDocument(DetailedDocument, frozen=True, kw_only=True):
    """A document, and why it is in the queue."""

    reasons: tuple[str, ...]
    flags: list[OpenFlag]
    requested_changes: list[RequestedChange]


class QueuePage(Struct, frozen=True):
    documents: list[QueuedDocument]
    total: int
    next: int | None


class Queue(APIView):
    """Lists what awaits the token's person, the most important first. A service token has no queue, and gets 403."""

    scope = Scope.DOCUMENTS_READ

    @extend_schema(parameters=openapi.parameters(QueueQuery), responses=QueuePage)
    def get(self, request: Request) -> Response:
        token = get_token(request)
        if token.person is None:
            raise Forbidden(NEEDS_A_PERSON)
        query = api.parse_query(request, QueueQuery)

        today = clock().today
        is_snoozed = queue.is_snoozed(today)
        queued = queue.queued_documents(queue.asked_of(token.person.email), today)
        shown = queued.filter(is_snoozed if query.snoozed else ~is_snoozed)
        total = shown.count()

        end = query.after + query.limit
        items = queue.build_items(queue.order_by_importance(shown, today)[query.after : end], today)
        return Response(QueuePage(_describe_items(token, items), total, end if end < total else None))


def _describe_items(token: Token, items: list[queue.QueueItem]) -> list[QueuedDocument]:
    documents = [item.document for item in items]
    states = list(revisions.latest_states([document.public_id for document in documents]))
    details = {detailed.id: detailed for detailed in describe_for(token, states)}
    flags = feedback.find_open_flags(documents)
    requests = feedback.find_open_requests(documents)

    return [
        QueuedDocument(
            **asdict(details[item.document.public_id]),
            reasons=item.reasons,
            flags=[_describe_flag(flag) for flag in flags.get(item.document.pk, [])],
            requested_changes=[_describe_request(request) for request in requests.get(item.document.pk, [])],
        )
        for item in items
        if item.document.public_id in details  # its id may have changed since the first query
    ]


def _describe_flag(flag: Flag) -> OpenFlag:
    return OpenFlag(flag.reporter, timezone.localtime(flag.flagged_at), flag.comment or None, flag.count)


def _describe_request(request: ChangeRequest) -> RequestedChange:
    return RequestedChange(request.reviewer or None, timezone.localtime(request.at), request.comment or None)
