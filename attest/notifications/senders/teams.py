"""Sends an Adaptive Card to a channel in Microsoft Teams."""

from typing import Any

from attest.notifications.content import Content
from attest.notifications.models import Channel
from attest.notifications.senders import chat
from attest.notifications.senders.chat import Json


def send_to_channel(channel: Channel, content: Content) -> None:
    attachment = {
        "contentType": "application/vnd.microsoft.card.adaptive",
        "contentUrl": None,
        "content": _build_card(content),
    }
    chat.post_to_channel(channel, {"type": "message", "attachments": [attachment]})


def _build_card(content: Content) -> Json:
    body = [_text_block(content.subject, size="Medium", weight="Bolder"), _text_block(content.text)]
    for item in content.items:
        open_item = {"type": "Action.OpenUrl", "url": chat.choose_url(item, content)}
        body.append(_text_block(item.title, selectAction=open_item))
        body.append(_text_block(item.detail, spacing="None", size="Small", isSubtle=True))
    for note in content.notes:
        body.append(_text_block(note))

    actions = []
    if content.button_label:
        actions.append({"type": "Action.OpenUrl", "title": content.button_label, "url": content.button_url})
    return {"type": "AdaptiveCard", "version": "1.2", "body": body, "actions": actions}


def _text_block(text: str, spacing: str = "Default", **style: Any) -> Json:
    """A TextBlock would read what users typed as Markdown. A TextRun does not."""
    text_run = {"type": "TextRun", "text": text, **style}
    return {"type": "RichTextBlock", "spacing": spacing, "inlines": [text_run]}
