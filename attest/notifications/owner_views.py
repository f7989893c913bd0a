"""An owner's pages: the one that a digest's link opens, and their preferences."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.forms import model_to_dict
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods
from msgspec import Struct

from attest.accounts.access import SignedIn
from attest.core.clock import clock
from attest.core.errors import Forbidden, Refused
from attest.documents import queue
from attest.documents.models import Document, Flag
from attest.documents.outcomes import ALLOWED_BY_EMAIL_LINK
from attest.documents.views import buttons
from attest.history.events import Actor, Event
from attest.history.models import LogEntry
from attest.notifications import digests, links, schedule
from attest.notifications.forms import PreferenceForm
from attest.notifications.models import Message, Preference, Route

BY_LINK = (*ALLOWED_BY_EMAIL_LINK, "snooze", "withdraw")


class Row(Struct, frozen=True):
    item: queue.QueueItem
    complaint: str | None  # the comment of the reader who flagged it
    answer: Event | None  # the review that the reader has made from a link since the digest


@login_not_required
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def review_link(request: HttpRequest) -> HttpResponse:
    digest = links.digest_of(request.GET.get("key", ""))
    documents, context, status = links.documents(digest), dict[str, Any](), 200
    if request.method == "POST":
        try:
            place = _answer(buttons.read_action(request.POST), documents, links.actor(digest))
            return redirect(f"{request.get_full_path()}#document-{place + 1}")
        except Refused as refusal:
            context, status = {"refusal": refusal, "typed": request.POST}, refusal.status
    rows = _rows(digest, documents)
    context |= {"email": digest.to, "rows": rows, "left": sum(row.item.pressing and not row.answer for row in rows)}
    response = render(request, "reminders/link.html", context, status=status)
    # `no-referrer` would blank the Origin header too, which the CSRF check needs.
    response["Referrer-Policy"], response["X-Robots-Tag"] = "strict-origin", "noindex"
    return response


@require_http_methods(["GET", "HEAD", "POST"])
def preferences(request: SignedIn) -> HttpResponse:
    email = request.user.email
    form = PreferenceForm(
        request.POST or None, initial=model_to_dict(Preference.objects.filter(email=email).first() or Preference())
    )
    if not settings.SLACK_BOT_TOKEN:
        del form.fields["route"]
    if form.is_valid():
        schedule.choose(email, form.cleaned_data["weekday"], form.cleaned_data.get("route", Route.EMAIL))
        messages.success(request, "Saved.")
        return redirect("reminder-preferences")
    context = {
        "form": form,
        "digest": digests.for_person(email, clock().today),
        "last": Message.objects.digests().sent().filter(to=email).order_by("finished_at").last(),
        "hour": schedule.FIRST_HOUR,
        "zone": settings.TIME_ZONE,
    }
    return render(request, "reminders/preferences.html", context)


def _answer(given: dict[str, Any], documents: list[Document], actor: Actor) -> int:
    """Returns the place on the page of the document answered."""
    if given["action"] not in BY_LINK:
        raise Forbidden("Sign in to do this. A link allows only still current, needs changes and snooze.")
    for place, document in enumerate(documents):
        if document.public_id == given["document"]:
            buttons.perform_action(given | {"days": None}, document, actor)  # the usual snooze, and no longer one
            return place
    raise Forbidden("This link reaches only those of its digest's documents that are still yours.")


def _rows(digest: Message, documents: list[Document]) -> list[Row]:
    today = clock().today
    positions = [document.last_review_id for document in documents if document.last_review_id is not None]
    recent = LogEntry.objects.filter(position__in=positions, at__gte=digest.created_at).events()
    answers = {event.document: event for event in recent if (event.actor, event.via) == (digest.to, "email_link")}
    flags = Flag.objects.open().filter(document__in=documents).order_by("pk")
    complaints = dict(flags.values_list("document", "comment"))
    return [Row(queue.build_item(one, today), complaints.get(one.pk), answers.get(one.public_id)) for one in documents]
