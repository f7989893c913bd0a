"""Asks one JSON API, a request at a time, and waits when it is told to."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import httpx
import msgspec

from attest.core import outgoing
from attest.core.errors import Refused

T = TypeVar("T")
ATTEMPTS = 6
LONGEST_WAIT = 300
PASSING = (429, 502, 503, 504)
ADVICE = {
    401: "Check the credentials.",
    403: "Check what the account may read.",
    404: "Check the address.",
}


class Rejected(Refused):
    """Says nothing of the answer's text, in which a server may repeat the credentials that it was sent."""

    def __init__(self, response: httpx.Response, advice: str) -> None:
        self.code, url = response.status_code, response.url
        super().__init__(
            f"{url.host} answered {self.code} {httpx.codes.get_reason_phrase(self.code)} for {url.path}. {advice}"
        )


@contextmanager
def unless(*codes: int) -> Iterator[None]:
    """Skips the rest of a block at an answer with one of these statuses."""
    try:
        yield
    except Rejected as error:
        if error.code not in codes:
            raise


class Throttled(Refused):
    def __init__(self, host: str, seconds: float) -> None:
        self.wait = min(timedelta(seconds=seconds), timedelta(days=1))
        super().__init__(f"{host} asked for a pause of {math.ceil(seconds / 60):,} minutes.")


class Api:
    """`before` is called ahead of each request, and returns the Authorization header."""

    def __init__(self, http: httpx.Client, root: str, before: Callable[[], str]) -> None:
        self.http, self.root, self.before = http, root, before
        self.followed: set[str] = set()

    def ask(self, link: str, shape: type[T], **request: Any) -> T:
        """`link` is a path under the root, or a whole URL on its origin. With `json` or `data` this is a POST."""
        url, root = httpx.URL(self.root + link if link.startswith("/") else link), httpx.URL(self.root)
        if (url.scheme, url.netloc) != (root.scheme, root.netloc):
            raise Refused(f"{root.host} sent a link to another site, {url.host}, which must not get its credentials.")
        if not request and link in self.followed:
            raise Refused(f"{root.host} sent the same page of a listing twice, so the listing would never end.")
        self.followed.add(link)
        response = self._send("POST" if request.keys() & {"json", "data"} else "GET", url, request)
        if not response.is_success:
            moved = "Enter the address that it redirects to." if response.is_redirect else "It may work later."
            raise Rejected(response, ADVICE.get(response.status_code, moved))
        try:
            return msgspec.json.decode(response.content, type=shape)
        except msgspec.DecodeError as error:
            raise Refused(f"{url.host} did not answer {url.path} as its API should ({error}).") from None

    def _send(self, method: str, url: httpx.URL, request: dict[str, Any]) -> httpx.Response:
        for attempt in range(1, ATTEMPTS + 1):
            authorization, wait = self.before(), 2**attempt
            headers = {"Accept": "application/json"} | ({"Authorization": authorization} if authorization else {})
            try:
                response = self.http.request(method, url, headers=headers, **request)
            except httpx.ConnectError as error:
                raise Refused(f"{url.host} cannot be reached: {error}") from None
            except httpx.HTTPError as error:
                if attempt == ATTEMPTS:
                    raise Refused(f"{url.host} stopped answering ({type(error).__name__}).") from None
            else:
                wait = outgoing.parse_retry_after(response, default=wait)
                if response.status_code not in PASSING or attempt == ATTEMPTS:
                    break
                if wait > LONGEST_WAIT:
                    raise Throttled(url.host, wait)
            time.sleep(wait)
        return response
