"""The admins' page of waiting, failed and sent messages."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from attest.accounts.access import SignedInRequest, for_admins
from attest.core.plurals import count_of
from attest.core.template_tags import with_code
from attest.notifications import delays, health, outbox
from attest.notifications.forms import parse_pk
from attest.notifications.models import Message, MessageQuerySet

MAX_ROWS = 50


@for_admins
def message_list(request: SignedInRequest) -> HttpResponse:
    rows = Message.objects.select_related("channel").defer("body", "attachments")
    context = {
        "health": health.measure(),
        "failed": rows.failed().order_by("-id")[:MAX_ROWS],
        "waiting": rows.waiting().order_by("id")[:MAX_ROWS],
        "sent": rows.sent().exclude(kind=Message.Kind.EVENT).order_by("-finished_at")[:MAX_ROWS],
        "has_mail_server": bool(settings.EMAIL_URL),
    }
    return render(request, "notifications/outbox.html", context)


@for_admins
@require_POST
def retry_or_dismiss(request: SignedInRequest) -> HttpResponse:
    """Acts on the message that the request names, or else on all."""
    chosen = Message.objects.all()
    if "message" in request.POST:
        chosen = chosen.filter(pk=parse_pk(request.POST, "message"))

    is_dismissal = request.POST.get("action") == "dismiss"
    chosen_and_open = chosen.failed() if is_dismissal else chosen.open()
    if not chosen_and_open.exists():
        messages.info(request, "That was dealt with while you had the page open. Nothing was changed.")
    elif is_dismissal:
        count = outbox.dismiss(chosen)
        messages.success(request, f"Dismissed {count_of(count, 'message')}, which Attest will not try again.")
    else:
        count = outbox.retry(chosen)
        promise_or_warn(request, chosen, f"Attest will try {count_of(count, 'message')} again within a few seconds.")
    return redirect("outbox")


def promise_or_warn(request: SignedInRequest, chosen: MessageQuerySet, promise: str) -> None:
    """Makes the promise only if a message is on its way, and nothing holds it up."""
    waiting = chosen.waiting().deliverable()
    reasons = delays.explain_delays(waiting)
    if waiting.exists() and not reasons:
        messages.success(request, promise)

    for sentence in [*reasons, *delays.explain_undeliverable(chosen)]:
        messages.warning(request, with_code(sentence))
