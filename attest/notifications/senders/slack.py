"""Sends to a Slack channel or to a person in Slack. What users typed goes only where no markup is read."""

from html import escape
from typing import Any

import msgspec
from django.conf import settings

from attest.notifications.content import Content
from attest.notifications.models import Channel
from attest.notifications.senders import chat, http
from attest.notifications.senders.chat import Json
from attest.notifications.senders.errors import BadAddress, DeliveryError

MAX_ERROR_LENGTH = 60
TEMPORARY_ERRORS = ("ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable")
TOKEN_ADVICE = "Set ATTEST_SLACK_BOT_TOKEN to the app's present bot token."
ADVICE = {
    "messages_tab_disabled": "Turn on the Messages tab under App Home in the Slack app's settings.",
    "missing_scope": "Give the app the bot scopes chat:write, users:read and users:read.email, and install it again.",
    "invalid_auth": TOKEN_ADVICE,
    "token_expired": TOKEN_ADVICE,
    "token_revoked": TOKEN_ADVICE,
}


class ApiResponse(msgspec.Struct, frozen=True):
    ok: bool
    error: str = ""
    user: Json = {}


def send_to_channel(channel: Channel, content: Content) -> None:
    chat.post_to_channel(channel, _build_payload(content))


def send_to_person(email: str, content: Content) -> None:
    if not settings.SLACK_BOT_TOKEN:
        raise DeliveryError("ATTEST_SLACK_BOT_TOKEN is not set.", permanent=True)

    user = _call_api("users.lookupByEmail", data={"email": email}).user
    _call_api("chat.postMessage", json={"channel": user.get("id"), **_build_payload(content)})


def check_token() -> None:
    _call_api("auth.test")


def _call_api(method: str, **options: Any) -> ApiResponse:
    headers = {"Authorization": f"Bearer {settings.SLACK_BOT_TOKEN}"}
    body = http.post(f"{settings.SLACK_API_URL}/{method}", headers=headers, **options)
    try:
        response = msgspec.json.decode(body, type=ApiResponse)
    except msgspec.DecodeError:
        raise DeliveryError(f"Slack's answer to {method} could not be read.") from None

    if not response.ok:
        reason = f"Slack answered {response.error[:MAX_ERROR_LENGTH]}."
        if response.error in ADVICE:
            reason += f" {ADVICE[response.error]}"
        if response.error == "users_not_found":
            raise BadAddress(reason)
        raise DeliveryError(reason, permanent=response.error not in TEMPORARY_ERRORS)
    return response


def _build_payload(content: Content) -> Json:
    """Uses links, not buttons: Slack reports a button's click to the app, which would need a public address."""
    blocks = [_section(_plain_text(f"{content.subject}\n{content.text}")), {"type": "divider"}]
    for item in content.items:
        blocks.append(_section(_plain_text(item.title)))
        blocks.append(_context(_plain_text(item.detail), _link(chat.choose_url(item, content), "Open")))
    for note in content.notes:
        blocks.append(_section(_plain_text(note)))
    if content.button_label:
        blocks.append(_section(_link(content.button_url, content.button_label)))
    if content.small_print:
        blocks.append(_context(_plain_text(content.small_print)))

    return {
        "text": escape(content.subject, quote=False),
        "blocks": blocks,
        "unfurl_links": False,
        "unfurl_media": False,
    }


def _section(text: Json) -> Json:
    return {"type": "section", "text": text}


def _context(*elements: Json) -> Json:
    return {"type": "context", "elements": list(elements)}


def _plain_text(text: str) -> Json:
    return {"type": "plain_text", "text": escape(text, quote=False), "emoji": False}


def _link(url: str, label: str) -> Json:
    return {"type": "mrkdwn", "text": f"<{escape(url, quote=False)}|{label}>", "verbatim": True}
