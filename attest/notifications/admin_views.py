"""The admins' pages: the outbox, chat channels and webhooks."""

from django.conf import settings
from django.contrib import messages
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from attest.accounts.access import SignedIn, for_admins
from attest.core.errors import NotFound, Refused
from attest.core.forms import shown_on
from attest.notifications import channels, health, outbox
from attest.notifications.forms import ChatForm, WebhookForm
from attest.notifications.models import Channel, Message

SHOWN = 50


@for_admins
def message_list(request: SignedIn) -> HttpResponse:
    everything = Message.objects.select_related("channel").defer("body", "attachments", "documents")
    context = {
        "health": health.measure(),
        "failed": everything.failed().order_by("-id")[:SHOWN],
        "waiting": everything.waiting().order_by("id")[:SHOWN],
        "sent": everything.sent().exclude(kind=Message.Kind.EVENT).order_by("-finished_at")[:SHOWN],
        "has_mail_server": bool(settings.EMAIL_URL),
    }
    return render(request, "reminders/outbox.html", context)


@for_admins
@require_POST
def retry(request: SignedIn) -> HttpResponse:
    """Acts on one message, or on all."""
    chosen = (
        Message.objects.filter(pk=_number(request, "message")) if "message" in request.POST else Message.objects.all()
    )
    if request.POST.get("action") == "dismiss":
        outbox.dismiss(chosen)
    else:
        outbox.retry(chosen)
        messages.success(request, "Attest will try again within a few seconds.")
    return redirect("outbox")


@for_admins
def chat_channels(request: SignedIn) -> HttpResponse:
    form = ChatForm(request.POST or None)
    if form.is_valid():
        with shown_on(form):
            messages.success(request, f"Added {channels.add_chat(**form.cleaned_data, actor=request.user.acting())}.")
            return redirect("channels")
    context = {"form": form, "channels": _listed(~Q(team="")), "direct_messages": bool(settings.SLACK_BOT_TOKEN)}
    return render(request, "reminders/channels.html", context)


@for_admins
@never_cache
def webhooks(request: SignedIn) -> HttpResponse:
    form, secret = WebhookForm(request.POST or None), ""
    if form.is_valid():
        with shown_on(form):
            secret, form = channels.add_webhook(**form.cleaned_data, actor=request.user.acting()), WebhookForm()
    return render(request, "reminders/webhooks.html", {"form": form, "secret": secret, "channels": _listed(Q(team=""))})


@for_admins
@require_POST
def change_channel(request: SignedIn) -> HttpResponse:
    if not (channel := Channel.objects.filter(pk=_number(request, "channel")).first()):
        raise NotFound("There is no such channel.")
    match action := request.POST.get("action"):
        case "test":
            channels.send_test(channel)
            messages.success(request, f"A test for {channel} is in the outbox, and goes within a few seconds.")
        case "on" | "off":
            channels.switch(channel, on=action == "on", actor=request.user.acting())
        case "remove":
            channels.remove(channel, actor=request.user.acting())
    return redirect("channels" if channel.team else "webhooks")


def _listed(which: Q) -> QuerySet[Channel]:
    errors = Message.objects.open().filter(channel=OuterRef("pk")).exclude(error="").values("error")
    return Channel.objects.filter(which).annotate(error=Subquery(errors[:1])).order_by("team", "id")


def _number(request: SignedIn, field: str) -> int:
    try:
        return int(request.POST.get(field, ""))
    except ValueError:
        raise Refused(f"{field} must be a number.", field) from None
