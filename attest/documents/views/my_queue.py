"""A person's queue, as a list and as a round of reviews."""

from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_safe
from msgspec import Struct

from attest.accounts.access import SignedInRequest
from attest.core.clock import clock, horizon
from attest.documents import approvals, feedback, permissions, queue
from attest.documents.feedback import ChangeRequest
from attest.documents.forms.documents import RoundForm
from attest.documents.models import Document, Flag
from attest.documents.views import review_rounds
from attest.history.events import Event
from attest.history.log import head

QUEUE_ROWS = 20
EPOCH = datetime.fromtimestamp(0, UTC)
MICROSECOND = timedelta(microseconds=1)


class Row(Struct, frozen=True, kw_only=True):
    item: queue.QueueItem
    flags: list[Flag]
    objections: list[Event]
    requests: list[ChangeRequest]
    is_submitter: bool
    next_pk: int  # of the document whose row takes the focus once this one is answered


@require_safe
def list_page(request: SignedInRequest) -> HttpResponse:
    as_of = head().length  # before any flag is read
    today = clock().today
    queued = queue.queued_documents(queue.asked_of(request.user.email), today)
    is_snoozed = queue.is_snoozed(today)
    counts = queued.aggregate(waiting=Count("pk", filter=~is_snoozed), snoozed=Count("pk", filter=is_snoozed))

    shows_snoozed = "snoozed" in request.GET
    shown = queued.filter(is_snoozed if shows_snoozed else ~is_snoozed)
    # The paginator gets only the rows' numbers, as they have been counted already.
    row_numbers = range(counts["snoozed" if shows_snoozed else "waiting"])
    page = Paginator(row_numbers, QUEUE_ROWS).get_page(request.GET.get("page"))
    start = (page.number - 1) * QUEUE_ROWS
    items = queue.build_items(queue.order_by_importance(shown, today)[start : start + QUEUE_ROWS], today)

    context = {
        "rows": _build_rows(items, request.user.email),
        "as_of": as_of,
        "page": page,
        "snoozed": shows_snoozed,
        "counts": counts,
        "nothing_tracked": not items and not Document.objects.tracked().exists(),
    }
    return render(request, "documents/queue.html", context)


@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def review_page(request: SignedInRequest) -> HttpResponse:
    review_round = _build_round(request)
    if request.method != "POST" and not request.GET:
        # With the document in the address, Back leads to that document.
        return redirect(review_round.build_url(review_round.find_next_id()))
    return review_rounds.respond(request, review_round)


def _build_rows(items: list[queue.QueueItem], reader: str) -> list[Row]:
    documents = [item.document for item in items]
    flags = feedback.find_open_flags(documents)
    objections = feedback.find_objections(documents)
    requests = feedback.find_open_requests(documents)

    rows = []
    for index, item in enumerate(items):
        is_last = index == len(items) - 1
        neighbour = documents[index - 1 if is_last else index + 1]
        row = Row(
            item=item,
            flags=flags.get(item.document.pk, []),
            objections=objections.get(item.document.pk, []),
            requests=requests.get(item.document.pk, []),
            is_submitter=approvals.is_submitter(reader, item.document),
            next_pk=neighbour.pk,
        )
        rows.append(row)
    return rows


def _build_round(request: SignedInRequest) -> review_rounds.Round:
    """A document that has been answered since the round began does not come up again, even if it stays in the queue."""
    now = clock()
    started_at = now.now
    total = 0
    form = RoundForm(request.GET)
    if form.is_valid():
        started_at = EPOCH + form.cleaned_data["started"] * MICROSECOND
        total = form.cleaned_data["of"]

    reader = request.user.acting()
    own = queue.asked_of(reader.email)
    waiting = queue.queued_documents(own, now.today).exclude(queue.is_snoozed(now.today))
    waiting = waiting.exclude(last_review__recorded_at__range=(started_at, horizon()))
    disowned = [event.document for event in feedback.list_not_mine_since(started_at) if event.actor == reader.email]
    waiting = waiting.exclude(public_id__in=disowned)
    ids = list(queue.order_by_importance(waiting, now.today).values_list("public_id", flat=True))

    total = max(total, len(ids))
    query = urlencode({"started": (started_at - EPOCH) // MICROSECOND, "of": total})
    return review_rounds.Round(
        reader=reader,
        address=f"{reverse('review')}?{query}",
        started_at=started_at,
        reachable=Document.objects.all() if permissions.is_admin(reader) else own,
        ids=ids,
        waiting_ids=set(ids),
        total=total,
    )
