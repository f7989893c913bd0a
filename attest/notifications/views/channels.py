"""The admins' pages of chat channels and webhooks."""

from django.conf import settings
from django.contrib import messages
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from attest.accounts.access import SignedInRequest, for_admins
from attest.accounts.resubmission import refuse_resubmission
from attest.core.errors import NotFound
from attest.core.forms import show_refusals_on
from attest.documents.models import Document
from attest.notifications import delays
from attest.notifications.actions import channels
from attest.notifications.forms import ChatForm, WebhookForm, parse_pk
from attest.notifications.models import Channel, Message
from attest.notifications.views.outbox import promise_or_warn


@for_admins
def chat_list(request: SignedInRequest) -> HttpResponse:
    form = ChatForm(request.POST or None)
    if form.is_valid():
        with show_refusals_on(form):
            channel = channels.add_chat(**form.cleaned_data, actor=request.user.acting())
            messages.success(request, f"Added {channel}.")
            if not Document.objects.live().owned_by(channel.team).exists():
                advice = "If that is a typo, switch the channel off, remove it and add it again."
                messages.warning(request, f"{channel.team} owns no tracked document, so it gets no digest. {advice}")
            return redirect("channels")

    context = {
        "form": form,
        "channels": _list_rows(Channel.objects.chats().order_by("team", "id")),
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
        with show_refusals_on(form), refuse_resubmission(request, "a webhook"):
            secret = channels.add_webhook(**form.cleaned_data, actor=request.user.acting())
            form = WebhookForm()

    context = {
        "form": form,
        "channels": _list_rows(Channel.objects.webhooks().order_by("id")),
        "secret": secret,
    }
    return render(request, "notifications/webhooks.html", context)


@for_admins
@require_POST
def change_channel(request: SignedInRequest) -> HttpResponse:
    channel = Channel.objects.filter(pk=parse_pk(request.POST, "channel")).first()
    if channel is None:
        raise NotFound("This channel or webhook has been removed.")

    actor = request.user.acting()
    match request.POST.get("action"):
        case "test" if not channel.enabled:
            messages.warning(request, delays.describe_disabled(channel))
        case "test":
            channels.send_test(channel)
            promise = f"A test for {channel} goes within a few seconds. Reload to see how it went."
            promise_or_warn(request, Message.objects.waiting().filter(channel=channel), promise)
        case "on":
            channels.enable(channel, actor=actor)
            messages.success(request, f"{channel} is on.")
        case "off":
            channels.disable(channel, actor=actor)
            messages.success(request, delays.describe_disabled(channel))
        case "remove" if channel.enabled:
            messages.warning(request, f"{channel} is on now, so it was not removed. Switch it off first.")
        case "remove":
            removed = f"Removed {channel}."
            channels.remove(channel, actor=actor)
            messages.success(request, removed)
    return redirect("webhooks" if channel.is_webhook else "channels")


def _list_rows(queryset: QuerySet[Channel]) -> list[tuple[Channel, Message | None]]:
    """Each channel with the message that shows its state: the next to go, or else a failure since its last delivery."""
    own = Message.objects.filter(channel=OuterRef("pk"))
    next_to_go = own.waiting().deliverable().order_by("id")
    is_after_last_delivery = Q(channel__delivered_at=None) | Q(finished_at__gt=OuterRef("delivered_at"))
    failures = own.filter(is_after_last_delivery, state__in=[Message.State.FAILED, Message.State.DISMISSED])
    last_failure = failures.order_by("-finished_at")

    message_pk = Coalesce(Subquery(next_to_go.values("pk")[:1]), Subquery(last_failure.values("pk")[:1]))
    rows = queryset.annotate(message_pk=message_pk)
    by_pk = Message.objects.defer("body").in_bulk([row.message_pk for row in rows])
    return [(row, by_pk.get(row.message_pk)) for row in rows]
