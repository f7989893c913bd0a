"""A client for a source's JSON API. It makes one request at a time, and waits when it is told to."""

import math
import re
import time
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import httpx
import msgspec
from django.utils import timezone

from attest.core.clock import format_time
from attest.core.errors import Refused
from attest.imports.progress import SILENT, Reporter
from scoring.retry_after import parse_retry_after

T = TypeVar("T")

TIMEOUT_SECONDS = 60
MAX_ATTEMPTS = 6
MAX_WAIT_SECONDS = 300  # a longer pause ends the run
MAX_POSTPONEMENT = timedelta(days=1)
TEMPORARY_STATUSES = (429, 500, 502, 503, 504)
ADVICE = {
    401: "Check the credentials, which may have expired.",
    403: "Check what the account may read.",
    404: "Check the address.",
    429: "It limits how often Attest may ask. It may work later.",
    503: "It may be down for maintenance, and work later.",
}
NETWORK_ADVICE = "Check the address, and that the server is up and can be reached from Attest."
SIGN_IN_ADVICE = "Check the credentials, and that no proxy or single sign-on stands before its API."
SIGN_IN_WORDS = re.compile(r"\b(sign|log)[ _-]?(in|on)\b|\b(password|sso|saml2?|oauth2?)\b", re.IGNORECASE)
MAINTENANCE_WORDS = re.compile(r"maintenance|temporarily (unavailable|down)|be (right )?back", re.IGNORECASE)
MAX_BYTES_EXAMINED = 65_536


class StatusError(Refused):
    """Quotes nothing of the response's text, in which a server may repeat the credentials that it was sent."""

    def __init__(self, response: httpx.Response) -> None:
        self.status_code = response.status_code
        url = response.url
        reason = httpx.codes.get_reason_phrase(self.status_code)
        super().__init__(f"{url.host} answered {self.status_code} {reason} for {url.path}. {_advise(response)}")
        self._content = response.content[:MAX_BYTES_EXAMINED]

    def mentions(self, words: str) -> bool:
        return words.encode() in self._content


class Throttled(Refused):
    """The server asked for a pause that is too long to wait out within a run."""

    def __init__(self, host: str, seconds: float) -> None:
        self.wait = min(timedelta(seconds=seconds), MAX_POSTPONEMENT)
        minutes = math.ceil(seconds / 60)
        until = format_time(timezone.now() + self.wait)
        super().__init__(f"{host} asked for a pause of {minutes:,} minutes, so the next sync waits until {until}.")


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

    def __init__(
        self,
        http: httpx.Client,
        root: str,
        authorize: Callable[[], str] | None = None,
        reporter: Reporter = SILENT,
        *,
        retry: bool = True,
    ) -> None:
        self.http = http
        self.root = root
        self.authorize = authorize
        self.reporter = reporter
        self.max_attempts = MAX_ATTEMPTS if retry else 1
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
        for attempt in range(1, self.max_attempts + 1):
            is_last_attempt = attempt == self.max_attempts
            wait = 2**attempt
            headers = self._build_headers()

            try:
                response = self.http.request(method, url, headers=headers, **options)
            except httpx.ConnectError as error:
                raise Refused(f"{url.host} cannot be reached: {error}. {NETWORK_ADVICE}") from None
            except httpx.HTTPError as error:
                if is_last_attempt:
                    raise Refused(f"{url.host} stopped answering ({type(error).__name__}). {NETWORK_ADVICE}") from None
                trouble = "stopped answering"
            else:
                if is_last_attempt or response.status_code not in TEMPORARY_STATUSES:
                    break
                wait = parse_retry_after(response, default=wait)
                if wait > MAX_WAIT_SECONDS:
                    raise Throttled(url.host, wait)
                trouble = "limits how often Attest may ask" if response.status_code == 429 else "is not available"

            until = format_time(timezone.now() + timedelta(seconds=wait))
            with self.reporter.waiting(f"{url.host} {trouble}. Waiting until {until}."):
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

    url = response.url
    try:
        return msgspec.json.decode(response.content, type=response_type)
    except msgspec.ValidationError as error:
        # Plain text such as “503 Service Unavailable” starts as a number would.
        if response.content.lstrip().startswith((b"{", b"[")):
            raise Refused(f"{url.host} did not answer {url.path} as its API should ({error}).") from None
    except (msgspec.DecodeError, UnicodeDecodeError):
        pass
    raise Refused(f"{url.host} {_describe_other_content(response)}")


def _describe_other_content(response: httpx.Response) -> str:
    """Quotes nothing of the answer, which may repeat the credentials."""
    start = response.content[:MAX_BYTES_EXAMINED].decode(errors="replace").lstrip("\ufeff \t\r\n")
    if not start:
        return "sent an empty answer. It may work later."
    if start.startswith(("{", "[")):
        return "sent an answer that was cut off or garbled. It may work later."

    if MAINTENANCE_WORDS.search(start):
        return "sent what looks like a maintenance page in place of its data. It may work later."
    if SIGN_IN_WORDS.search(start):
        return f"sent what looks like a sign-in page in place of its data. {SIGN_IN_ADVICE}"
    return "sent a web page in place of its data. It may be down for maintenance, or the address may be wrong."


def _advise(response: httpx.Response) -> str:
    if response.is_redirect:
        target = response.headers.get("Location", "").partition("?")[0]
        if MAINTENANCE_WORDS.search(target):
            return "It redirects to a maintenance page. It may work later."
        if SIGN_IN_WORDS.search(target):
            return f"It redirects to a sign-in page. {SIGN_IN_ADVICE}"
        return "Enter the address that it redirects to."
    return ADVICE.get(response.status_code, "It may work later.")
