"""The review page: one document at a time, with the next after each answer.

A round of reviews goes through a queue or through a digest. Its state is in the address, so it needs no session, and
two tabs do not disturb each other.
"""

from datetime import datetime
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from msgspec import Struct

from attest.core.clock import clock
from attest.core.errors import Forbidden, Refused
from attest.documents import former_ids, queue
from attest.documents.models import Document, DocumentQuerySet, Review
from attest.documents.outcomes import ALLOWED_BY_EMAIL_LINK
from attest.documents.summaries import label_change
from attest.documents.views import buttons
from attest.documents.views.review_context import build_review_context
from attest.history.events import Actor
from attest.history.log import head

LINK_ACTIONS = (*ALLOWED_BY_EMAIL_LINK, "snooze", "end_snooze", "withdraw")


class Round(Struct, frozen=True, kw_only=True):
    reader: Actor
    address: str  # a path, and the query that says which round it is
    started_at: datetime
    reachable: DocumentQuerySet  # what the reader may open here
    ids: list[str]  # in order; those that have been answered may be left out
    waiting_ids: set[str]
    total: int
    waiting_elsewhere: int = 0  # documents that need the reader, and that this round does not reach

    @property
    def by_link(self) -> bool:
        return self.reader.via == "email_link"

    def find(self, public_id: str) -> Document | None:
        if not public_id or "\0" in public_id:
            return None
        documents = self.reachable.select_related("owner", "last_review")
        return documents.filter(public_id=public_id).first() or former_ids.find_last_holder(public_id, documents)

    def find_next_id(self, public_id: str = "") -> str | None:
        """The first that waits after this one, or from the start if this one is not in the round."""
        start = self.ids.index(public_id) + 1 if public_id in self.ids else 0
        return next((later for later in self.ids[start:] if later in self.waiting_ids), None)

    def find_position(self, public_id: str) -> int | None:
        if public_id not in self.ids:
            return None
        left_out = self.total - len(self.ids)
        return left_out + self.ids.index(public_id) + 1

    def build_url(self, public_id: str | None, **query: str) -> str:
        """With no document, it leads to the end."""
        place = {"id": public_id} if public_id else {"end": "1"}
        return f"{self.address}&{urlencode(place | query)}"


class RoundItem(Struct, frozen=True):
    """A document in a round, with the reader's answer if they have given one."""

    queue_item: queue.QueueItem
    url: str
    own_review: Review | None
    change_label: str


def respond(request: HttpRequest, review_round: Round) -> HttpResponse:
    if request.method == "POST":
        try:
            return _answer(request, review_round)
        except Refused as refusal:
            return _render(request, review_round, _find_answered(request, review_round), refusal)

    if "end" in request.GET:
        return _render(request, review_round, None)
    public_id = request.GET.get("id") or review_round.find_next_id()
    if public_id is None:
        return _render(request, review_round, None)
    document = review_round.find(public_id)
    if document is None:
        return _render(request, review_round, None, _refuse_document(review_round))
    return _render(request, review_round, document)


def find_own_review(document: Document, reader: Actor, since: datetime) -> Review | None:
    """The document's latest review, if the reader has made it since then, and in the way that they are here now."""
    review = document.last_review
    if review is None or review.recorded_at < since:
        return None
    if review.reviewer != reader.email or review.via != reader.via:
        return None
    return review


def _answer(request: HttpRequest, review_round: Round) -> HttpResponse:
    fields = buttons.read_action(request.POST)
    action = fields["action"]
    if review_round.by_link:
        if action not in LINK_ACTIONS:
            raise Forbidden("Sign in to do this. A link allows only still current, needs changes and snooze.")
        fields["days"] = None  # a link gives the usual snooze, and no longer one

    document = _find_answered(request, review_round)
    if document is None:
        raise _refuse_document(review_round)
    result = buttons.perform_action(fields, document, review_round.reader)

    if action in ("withdraw", "end_snooze"):
        messages.success(request, result.message)
        return redirect(review_round.build_url(document.public_id))

    next_id = review_round.find_next_id(document.public_id)
    if action == "not_mine":
        # The next page cannot look the document up, as it is out of the reader's reach by then.
        buttons.announce(request, result, review_round.build_url(document.public_id))
        return redirect(review_round.build_url(next_id))
    return redirect(review_round.build_url(next_id, last=document.public_id))


def _find_answered(request: HttpRequest, review_round: Round) -> Document | None:
    """The document that the form was about, even if another has taken its id since the page was opened."""
    public_id = former_ids.follow(request.POST.get("document", ""), request.POST.get("pk", ""), review_round.reachable)
    return review_round.find(public_id)


def _refuse_document(review_round: Round) -> Refused:
    if review_round.by_link:
        return Forbidden("This link reaches only those of its digest's documents that are still yours.")
    return Forbidden("That document is not yours to review, or is no longer in the register.")


def _render(
    request: HttpRequest, review_round: Round, document: Document | None, refusal: Refused | None = None
) -> HttpResponse:
    context: dict[str, Any] = {"round": review_round, "refusal": refusal, "typed": request.POST}
    context["as_of"] = head().length  # before any flag is read
    last = review_round.find(request.GET.get("last", ""))
    if last is not None:
        context["last"] = _build_round_item(review_round, last)

    status = refusal.status if refusal else HTTPStatus.OK
    if document is None:
        return render(request, "documents/round_end.html", context | _describe_end(review_round), status=status)
    return render(request, "documents/round.html", context | _describe_step(review_round, document), status=status)


def _describe_step(review_round: Round, document: Document) -> dict[str, Any]:
    today = clock().today
    next_id = review_round.find_next_id(document.public_id)
    needs_sign_in = review_round.by_link and document.base_status == "draft"
    return {
        "document": document,
        "shows_form": not document.retired and not needs_sign_in,
        "review_context": build_review_context(document, review_round.reader, today),
        "round_item": _build_round_item(review_round, document),
        "position": review_round.find_position(document.public_id),
        "is_waiting": document.public_id in review_round.waiting_ids,
        "next_document": review_round.find(next_id or ""),
        "next_url": review_round.build_url(next_id),
        "end_url": review_round.build_url(None),
        "names_reporters": not review_round.by_link,  # whoever holds a link has not signed in
        "fix_by_dates": buttons.offer_fix_by_dates(today),
    }


def _describe_end(review_round: Round) -> dict[str, Any]:
    """A digest's few documents are listed, as its reader has no queue to go back to."""
    listed = []
    if review_round.by_link:
        documents = {document.public_id: document for document in review_round.reachable.select_related("last_review")}
        listed = [_build_round_item(review_round, documents[public_id]) for public_id in review_round.ids]
    return {"listed": listed, "restart_url": review_round.build_url(review_round.find_next_id())}


def _build_round_item(review_round: Round, document: Document) -> RoundItem:
    return RoundItem(
        queue_item=queue.build_item(document, clock().today),
        url=review_round.build_url(document.public_id),
        own_review=find_own_review(document, review_round.reader, review_round.started_at),
        change_label=label_change(document),
    )
