"""A POST to a chat service or a webhook, and what its answer means."""

import re
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpx
from django.utils import timezone

from attest.core import outgoing
from attest.notifications.outbox import Undelivered

MAX_ANSWER = 64 * 1024
MAX_RETRY_AFTER = 24 * 3600

_client = cache(outgoing.client)


class Rejected(Undelivered):
    """An answer other than success."""

    def __init__(self, response: httpx.Response, body: bytes) -> None:
        # Slack names the error in one word. Any other text might repeat the request, secrets and all.
        word = f" ({body.decode()})" if re.fullmatch(rb"[a-z_]{1,60}", body) else ""
        reason = f"{response.url.host} answered {response.status_code}{word}."
        super().__init__(reason, retry_after=_seconds(response.headers.get("Retry-After", "")))
        self.status = response.status_code


def post(url: str, **options: Any) -> bytes:
    """Takes httpx's options, and returns the start of the answer."""
    body = b""
    try:
        with _client().stream("POST", url, **options) as response:
            for chunk in response.iter_bytes():
                if len(body := body + chunk) > MAX_ANSWER:
                    break
    except httpx.HTTPError as error:
        raise Undelivered(f"{httpx.URL(url).host} cannot be reached ({type(error).__name__}).") from None
    if not response.is_success:
        raise Rejected(response, body)
    return body


def _seconds(retry_after: str) -> int:
    """The header holds a number of seconds or a date."""
    seconds = 0
    with suppress(ValueError, TypeError, OverflowError):
        if retry_after.isdigit():
            seconds = int(retry_after)
        else:
            seconds = int((parsedate_to_datetime(retry_after) - timezone.now()).total_seconds()) + 1
    return max(0, min(seconds, MAX_RETRY_AFTER))
