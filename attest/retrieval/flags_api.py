"""A retriever answers back: its reader thinks that a document is wrong."""

from datetime import timedelta

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from attest.accounts.api import get_token
from attest.accounts.auth import throttle
from attest.accounts.models import Scope
from attest.core import api
from attest.documents import permissions
from attest.documents.actions import flags
from attest.documents.api.schemas import build_review_url
from attest.documents.models import DocumentQuerySet
from attest.retrieval.cache import cache
from scoring.messages import FlagRequest, FlagResponse

FLAGS_PER_MINUTE = 60


class Flags(APIView):
    """Tells a document's owner that it seems out of date. This changes no factor, and a repeat is only counted.

    A retired or untracked document gets 409. Past a limit the answer is 429, with `Retry-After` in seconds.
    """

    scope = Scope.FLAGS_WRITE

    @extend_schema(request=FlagRequest, responses={201: FlagResponse})
    def post(self, request: Request) -> Response:
        token = get_token(request)
        actor = token.acting()
        throttle.count_use(
            f"flags from {actor.email_or_name}",
            limit=FLAGS_PER_MINUTE,
            window=timedelta(minutes=1),
            refusal=f"You may send {FLAGS_PER_MINUTE} flags a minute.",
        )

        body = api.parse_body(request, FlagRequest)
        visible = permissions.visible_to(token.person)
        key = _find_page_id(body.document, body.source, visible) or body.document
        receipt = flags.flag_or_count(key, actor=actor, among=visible, comment=body.comment or "")
        response = FlagResponse(
            document=receipt.document.public_id,
            count=receipt.total,
            repeated=receipt.repeated,
            comment_kept=receipt.comment_kept,
            review_url=build_review_url(receipt.document.public_id),
        )
        return Response(response, status=201)


def _find_page_id(key: str, source: str | None, visible: DocumentQuerySet) -> str | None:
    """The id that a factors request with this source finds, unless it is hidden: a refusal would quote it."""
    if not source:
        return None

    snapshot, _ = cache.current()
    with snapshot.lock:
        facts = snapshot.index.find(key, source)
    return facts.id if facts and visible.filter(public_id=facts.id).exists() else None
