"""A POST to a chat service or a webhook, and what its answer means."""

import re
from functools import cache
from typing import Any

import httpx

from attest.core import outgoing
from attest.notifications.senders.errors import DeliveryError
from scoring.retry_after import parse_retry_after

MAX_RESPONSE_BYTES = 64 * 1024
MAX_RETRY_AFTER = 24 * 3600
# Slack names an error in one word. Any other text might repeat the request, secrets and all.
ERROR_WORD = re.compile(rb"[a-z_]{1,60}")


class StatusError(DeliveryError):
    """The receiver answered with a status other than success."""

    def __init__(self, response: httpx.Response, body: bytes) -> None:
        reason = f"{response.url.host} answered {response.status_code}"
        if ERROR_WORD.fullmatch(body):
            reason += f" ({body.decode()})"

        retry_after = parse_retry_after(response, default=0)
        super().__init__(f"{reason}.", retry_after=min(retry_after, MAX_RETRY_AFTER))
        self.status = response.status_code


def post(url: str, **options: Any) -> bytes:
    """Takes httpx's options, and returns the start of the response's body."""
    try:
        with _get_client().stream("POST", url, **options) as response:
            body = _read_start(response)
    except httpx.HTTPError as error:
        raise DeliveryError(f"{httpx.URL(url).host} cannot be reached ({type(error).__name__}).") from None

    if not response.is_success:
        raise StatusError(response, body)
    return body


@cache
def _get_client() -> httpx.Client:
    return outgoing.client()


def _read_start(response: httpx.Response) -> bytes:
    body = b""
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > MAX_RESPONSE_BYTES:
            break
    return body
