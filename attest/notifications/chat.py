"""Sends a letter to Slack or to Microsoft Teams. What users typed goes only where no markup is read."""

from html import escape
from typing import Any

import msgspec
from django.conf import settings

from attest.core import encryption
from attest.notifications import posting
from attest.notifications.letters import Letter, Line
from attest.notifications.models import Channel
from attest.notifications.outbox import Undelivered

MAX_URL_LENGTH = 800  # ten of these keep a card under Teams' 28 KB
PASSING_SLACK_ERRORS = ("ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable")


class SlackAnswer(msgspec.Struct, frozen=True):
    ok: bool
    error: str = ""
    user: dict[str, Any] = {}


def to_channel(channel: Channel, letter: Letter) -> None:
    payload = _slack(letter) if channel.kind == Channel.Kind.SLACK else _teams(letter)
    try:
        posting.post(encryption.decrypt(channel.url), json=payload)
    except posting.Rejected as rejected:
        rejected.permanent = rejected.status < 500 and rejected.status not in (408, 429)
        raise


def to_person(email: str, letter: Letter) -> None:
    if not settings.SLACK_BOT_TOKEN:
        raise Undelivered("ATTEST_SLACK_BOT_TOKEN is not set.", permanent=True)
    user = _call_slack("users.lookupByEmail", data={"email": email}).user
    _call_slack("chat.postMessage", json={"channel": user.get("id"), **_slack(letter)})


def _call_slack(method: str, **options: Any) -> SlackAnswer:
    headers = {"Authorization": f"Bearer {settings.SLACK_BOT_TOKEN}"}
    body = posting.post(f"{settings.SLACK_API_URL}/{method}", headers=headers, **options)
    try:
        answer = msgspec.json.decode(body, type=SlackAnswer)
    except msgspec.DecodeError:
        raise Undelivered(f"Slack's answer to {method} could not be read.") from None
    if not answer.ok:
        raise Undelivered(f"Slack answered {answer.error[:60]}.", permanent=answer.error not in PASSING_SLACK_ERRORS)
    return answer


def _slack(letter: Letter) -> dict[str, Any]:
    """Links, not buttons: Slack reports a button's click to the app, which would need a public address."""

    def plain(text: str) -> dict[str, Any]:
        return {"type": "plain_text", "text": escape(text, quote=False), "emoji": False}

    def link(url: str, label: str) -> dict[str, Any]:
        return {"type": "mrkdwn", "text": f"<{escape(url, quote=False)}|{label}>", "verbatim": True}

    blocks = [{"type": "section", "text": plain(f"{letter.subject}\n{letter.text}")}, {"type": "divider"}]
    for line in letter.lines:
        blocks.append({"type": "section", "text": plain(line.title)})
        blocks.append({"type": "context", "elements": [plain(line.detail), link(_url(line, letter), "Open")]})
    blocks += [{"type": "section", "text": plain(note)} for note in letter.notes]
    if letter.button:
        blocks.append({"type": "section", "text": link(letter.url, letter.button)})
    if letter.small_print:
        blocks.append({"type": "context", "elements": [plain(letter.small_print)]})
    return {"text": plain(letter.subject)["text"], "blocks": blocks, "unfurl_links": False, "unfurl_media": False}


def _teams(letter: Letter) -> dict[str, Any]:
    """A TextBlock would read Markdown; a TextRun does not."""

    def block(text: str, spacing: str = "Default", **style: Any) -> dict[str, Any]:
        return {"type": "RichTextBlock", "spacing": spacing, "inlines": [{"type": "TextRun", "text": text, **style}]}

    body = [block(letter.subject, size="Medium", weight="Bolder"), block(letter.text)]
    for line in letter.lines:
        body.append(block(line.title, selectAction={"type": "Action.OpenUrl", "url": _url(line, letter)}))
        body.append(block(line.detail, "None", size="Small", isSubtle=True))
    card = {
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": body + [block(note) for note in letter.notes],
        "actions": [{"type": "Action.OpenUrl", "title": letter.button, "url": letter.url}] if letter.button else [],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
    return {"type": "message", "attachments": [attachment]}


def _url(line: Line, letter: Letter) -> str:
    return line.url if len(line.url) <= MAX_URL_LENGTH else letter.url
