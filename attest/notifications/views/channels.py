"""The admins' pages of chat channels and webhooks."""

from django.conf import settings
from django.contrib import messages
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from attest.accounts.access import SignedInRequest, for_admins
from attest.core.errors import NotFound
from attest.core.forms import show_refusals_on
from attest.notifications.actions import channels
from attest.notifications.forms import ChatForm, WebhookForm, parse_pk
from attest.notifications.models import Channel, Message


@for_admins
def chat_list(request: SignedInRequest) -> HttpResponse:
    form = ChatForm(request.POST or None)
    if form.is_valid():
        with show_refusals_on(form):
            channel = channels.add_chat(**form.cleaned_data, actor=request.user.acting())
            messages.success(request, f"Added {channel}.")
            return redirect("channels")

    context = {
        "form": form,
        "channels": _annotate_errors(Channel.objects.chats()).order_by("team", "id"),
        "direct_messages": bool(settings.SLACK_BOT_TOKEN),
    }
    return render(request, "notifications/channels.html", context)


@for_admins
@never_cache
def webhook_list(request: SignedInRequest) -> HttpResponse:
    """Does not redirect after adding a webhook, as this response alone shows its secret."""
    form = WebhookForm(request.POST or None)
    secret = ""
    if form.is_valid():
        with show_refusals_on(form):
            secret = channels.add_webhook(**form.cleaned_data, actor=request.user.acting())
            form = WebhookForm()

    context = {
        "form": form,
        "channels": _annotate_errors(Channel.objects.webhooks()).order_by("id"),
        "secret": secret,
    }
    return render(request, "notifications/webhooks.html", context)


@for_admins
@require_POST
def change_channel(request: SignedInRequest) -> HttpResponse:
    channel = Channel.objects.filter(pk=parse_pk(request.POST, "channel")).first()
    if channel is None:
        raise NotFound("There is no such channel.")

    actor = request.user.acting()
    match request.POST.get("action"):
        case "test":
            channels.send_test(channel)
            messages.success(request, f"A test for {channel} is in the outbox, and goes within a few seconds.")
        case "on":
            channels.enable(channel, actor=actor)
        case "off":
            channels.disable(channel, actor=actor)
        case "remove":
            channels.remove(channel, actor=actor)
    return redirect("webhooks" if channel.is_webhook else "channels")


def _annotate_errors(rows: QuerySet[Channel]) -> QuerySet[Channel]:
    """Gives each channel the `error` of one of its waiting or failed messages."""
    errors = Message.objects.open().filter(channel=OuterRef("pk")).exclude(error="").values("error")
    return rows.annotate(error=Subquery(errors[:1]))
