"""A client for a source's JSON API. It makes one request at a time, and waits when it is told to."""

import math
import time
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import httpx
import msgspec

from attest.core import outgoing
from attest.core.errors import Refused

T = TypeVar("T")

TIMEOUT_SECONDS = 60
MAX_ATTEMPTS = 6
MAX_WAIT_SECONDS = 300  # a longer pause ends the run
MAX_POSTPONEMENT = timedelta(days=1)
TEMPORARY_STATUSES = (429, 502, 503, 504)
ADVICE = {
    401: "Check the credentials.",
    403: "Check what the account may read.",
    404: "Check the address.",
}


class StatusError(Refused):
    """Holds nothing of the response's text, in which a server may repeat the credentials that it was sent."""

    def __init__(self, response: httpx.Response) -> None:
        self.status_code = response.status_code
        url = response.url
        reason = httpx.codes.get_reason_phrase(self.status_code)
        super().__init__(f"{url.host} answered {self.status_code} {reason} for {url.path}. {_advise(response)}")


class Throttled(Refused):
    """The server asked for a pause that is too long to wait out within a run."""

    def __init__(self, host: str, seconds: float) -> None:
        self.wait = min(timedelta(seconds=seconds), MAX_POSTPONEMENT)
        super().__init__(f"{host} asked for a pause of {math.ceil(seconds / 60):,} minutes.")


@contextmanager
def suppress_status(*status_codes: int) -> Iterator[None]:
    """Skips the rest of the block at a response with one of these statuses."""
    try:
        yield
    except StatusError as error:
        if error.status_code not in status_codes:
            raise


def basic_authorization(user: str, password: str) -> str:
    credentials = b64encode(f"{user}:{password}".encode()).decode()
    return f"Basic {credentials}"


class ApiClient:
    """A link is a path under `root`, or a whole URL on its origin.

    `authorize` is called before each attempt at a request, and returns the Authorization header.
    """

    def __init__(self, http: httpx.Client, root: str, authorize: Callable[[], str] | None = None) -> None:
        self.http = http
        self.root = root
        self.authorize = authorize
        self.requested_links: set[str] = set()

    def get(self, link: str, response_type: type[T], params: Mapping[str, Any] | None = None) -> T:
        url = self._resolve(link)
        if params is None and link in self.requested_links:
            raise Refused(f"{url.host} sent the same page of a listing twice, so the listing would never end.")
        self.requested_links.add(link)

        response = self._send("GET", url, params=params)
        return _parse(response, response_type)

    def post(self, link: str, response_type: type[T], **body: Any) -> T:
        """`body` is httpx's `json` or `data`."""
        response = self._send("POST", self._resolve(link), **body)
        return _parse(response, response_type)

    def _resolve(self, link: str) -> httpx.URL:
        if link.startswith("/"):
            link = self.root + link

        url = httpx.URL(link)
        root = httpx.URL(self.root)
        if url.scheme != root.scheme or url.netloc != root.netloc:
            raise Refused(f"{root.host} sent a link to another site, {url.host}, which must not get its credentials.")
        return url

    def _send(self, method: str, url: httpx.URL, **options: Any) -> httpx.Response:
        """Tries again after a dropped connection or a temporary status."""
        for attempt in range(1, MAX_ATTEMPTS + 1):
            is_last_attempt = attempt == MAX_ATTEMPTS
            wait = 2**attempt
            headers = self._build_headers()

            try:
                response = self.http.request(method, url, headers=headers, **options)
            except httpx.ConnectError as error:
                raise Refused(f"{url.host} cannot be reached: {error}") from None
            except httpx.HTTPError as error:
                if is_last_attempt:
                    raise Refused(f"{url.host} stopped answering ({type(error).__name__}).") from None
            else:
                if is_last_attempt or response.status_code not in TEMPORARY_STATUSES:
                    break
                wait = outgoing.parse_retry_after(response, default=wait)
                if wait > MAX_WAIT_SECONDS:
                    raise Throttled(url.host, wait)

            time.sleep(wait)
        return response

    def _build_headers(self) -> dict[str, str]:
        headers = {"Accept": "application/json"}
        if self.authorize is not None:
            headers["Authorization"] = self.authorize()
        return headers


def _parse(response: httpx.Response, response_type: type[T]) -> T:
    if not response.is_success:
        raise StatusError(response)

    try:
        return msgspec.json.decode(response.content, type=response_type)
    except msgspec.DecodeError as error:
        url = response.url
        raise Refused(f"{url.host} did not answer {url.path} as its API should ({error}).") from None


def _advise(response: httpx.Response) -> str:
    if response.is_redirect:
        return "Enter the address that it redirects to."
    return ADVICE.get(response.status_code, "It may work later.")
