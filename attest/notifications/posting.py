"""A POST to a chat service or a webhook, and what its answer means."""

import re
from functools import cache
from typing import Any

import httpx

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
        retry_after = outgoing.parse_retry_after(response, default=0)
        super().__init__(reason, retry_after=min(retry_after, MAX_RETRY_AFTER))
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
