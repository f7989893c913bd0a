"""The admins' page of waiting, failed and sent messages."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from attest.accounts.access import SignedInRequest, for_admins
from attest.notifications import health, outbox
from attest.notifications.forms import parse_pk
from attest.notifications.models import Message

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

    if request.POST.get("action") == "dismiss":
        outbox.dismiss(chosen)
    else:
        outbox.retry(chosen)
        messages.success(request, "Attest will try again within a few seconds.")
    return redirect("outbox")
