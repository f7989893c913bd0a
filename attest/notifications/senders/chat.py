"""What Slack and Microsoft Teams have in common."""

from http import HTTPStatus
from typing import Any

from attest.core import encryption
from attest.notifications.content import Content, ListItem
from attest.notifications.models import Channel
from attest.notifications.senders import http

MAX_URL_LENGTH = 800  # ten of these keep a card under Teams' 28 KB
TEMPORARY_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)

Json = dict[str, Any]


def post_to_channel(channel: Channel, payload: Json) -> None:
    try:
        http.post(encryption.decrypt(channel.url), json=payload)
    except http.StatusError as error:
        error.permanent = error.status < HTTPStatus.INTERNAL_SERVER_ERROR and error.status not in TEMPORARY_STATUSES
        raise


def choose_url(item: ListItem, content: Content) -> str:
    """An item whose own URL is too long leads to where the message's button does."""
    if len(item.url) > MAX_URL_LENGTH:
        return content.button_url
    return item.url
