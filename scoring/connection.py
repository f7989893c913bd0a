"""Calls to a server, each with a limit on the whole wait, and what its answers and a gateway's error pages mean."""

import encodings.idna  # noqa: F401  A child forked during a thread's first import of it could never connect.
import threading
from contextlib import suppress
from typing import TypeVar

import httpx
import msgspec

from scoring.errors import Refused
from scoring.retry_after import parse_retry_after

MAX_ERROR_PAGE_BYTES = 100_000
MAX_RETRY_AFTER_SECONDS = 600
# An answer that comes more slowly than this is not large, but stuck.
MIN_BYTES_PER_SECOND = 1_000
# What msgspec raises for bytes that are not the JSON asked for.
UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)
T = TypeVar("T")


class TokenRefused(Refused):
    status = 401


class UnknownRevision(Refused):
    status = 410


class Unreachable(ConnectionError):
    """`retry_after` is the number of seconds for which the server or a gateway asked to be left alone."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Throttled(Unreachable):
    """HTTP 429, which says nothing against the request itself."""


REFUSALS: dict[int, type[Refused]] = {400: Refused, 401: TokenRefused, 403: TokenRefused, 410: UnknownRevision}


class Problem(msgspec.Struct, frozen=True):
    """An RFC 9457 problem document. Attest's own always have `field`, if only as null."""

    detail: str
    field: str | msgspec.UnsetType | None = msgspec.UNSET


class Exchange:
    """One request and its answer. httpx limits only each single read, so it runs on a thread that can be left."""

    def __init__(self) -> None:
        self.response: httpx.Response | None = None  # set once the body has been read
        self.error: Exception | None = None
        self.body = bytearray()
        self.abandoned = False

    def run(self, http: httpx.Client, path: str, content: bytes | None, timeout: float) -> None:
        method = "GET" if content is None else "POST"
        try:
            with http.stream(method, path, content=content, timeout=timeout) as response:
                for chunk in response.iter_bytes():
                    if self.abandoned:
                        return
                    self.body += chunk
                    if not response.is_success and len(self.body) > MAX_ERROR_PAGE_BYTES:
                        break
            self.response = response
        except Exception as error:
            self.error = error


class Connection:
    def __init__(self, url: str, token: str) -> None:
        self._url = url
        self._token = token
        self._lock = threading.Lock()
        # Made at once, so that no fork can come in the middle of the imports that httpx leaves until now.
        self._http: httpx.Client | None = self._make_http()

    def call(self, path: str, response_type: type[T], body: object, timeout: float, *, patient: bool = False) -> T:
        """Sends a GET, or a POST if there is a body. Raises Refused or Unreachable if that fails.

        It waits for `timeout` seconds in all. A `patient` call goes on for as long as the answer keeps coming.
        """
        if timeout <= 0:
            raise Unreachable("No time was left to ask.")

        content = None if body is None else msgspec.json.encode(body)
        exchange = Exchange()
        arguments = (self._get_http(), path, content, timeout)
        thread = threading.Thread(target=exchange.run, args=arguments, name="attest-request", daemon=True)
        thread.start()

        while thread.is_alive():
            bytes_wanted = len(exchange.body) + MIN_BYTES_PER_SECOND * timeout
            thread.join(timeout)
            if thread.is_alive() and not (patient and len(exchange.body) >= bytes_wanted):
                exchange.abandoned = True
                raise Unreachable(f"No whole answer came within {timeout:.2g} s.")

        if exchange.response is None:
            raise Unreachable(f"{type(exchange.error).__name__}: {exchange.error}") from exchange.error
        if not exchange.response.is_success:
            raise _to_error(exchange.response, exchange.body)

        try:
            return msgspec.json.decode(exchange.body or b"null", type=response_type)
        except UNREADABLE as error:
            raise Unreachable(f"The answer is not Attest's: {error}") from error

    def close(self) -> None:
        """A later call connects anew."""
        with self._lock:
            if self._http is not None:
                self._http.close()
            self._http = None

    def reset_after_fork(self) -> None:
        """The parent's connections are neither used nor closed, as it is still talking on them."""
        self._lock = threading.Lock()
        self._http = None

    def _get_http(self) -> httpx.Client:
        with self._lock:
            if self._http is None:
                self._http = self._make_http()
            return self._http

    def _make_http(self) -> httpx.Client:
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        return httpx.Client(base_url=f"{self._url}/api/v1/", headers=headers)


def read_problem(content_type: str, body: bytes | bytearray) -> Problem | None:
    """Returns None for any other error page, which may come from a proxy and says nothing of the request."""
    media_type = content_type.partition(";")[0].strip().lower()
    if media_type == "application/problem+json":
        with suppress(*UNREADABLE):
            return msgspec.json.decode(body, type=Problem)
    return None


def _to_error(response: httpx.Response, body: bytearray) -> Refused | Unreachable:
    status = response.status_code
    problem = read_problem(response.headers.get("Content-Type", ""), body)

    if problem and response.is_client_error and status != httpx.codes.TOO_MANY_REQUESTS:
        is_from_attest = problem.field is not msgspec.UNSET
        if is_from_attest or status in REFUSALS:
            return REFUSALS.get(status, Refused)(problem.detail, problem.field or None)

    message = f"HTTP {status}: {problem.detail}" if problem else f"HTTP {status}"
    error_type = Throttled if status == httpx.codes.TOO_MANY_REQUESTS else Unreachable
    retry_after = parse_retry_after(response, default=0)
    return error_type(message, min(retry_after, MAX_RETRY_AFTER_SECONDS))


def clean_url(url: str) -> str:
    """The server's address, also where it was pasted with the API's path."""
    url = url.strip().rstrip("/").removesuffix("/api/v1")
    with suppress(httpx.InvalidURL, UnicodeError):
        parts = httpx.URL(url)
        if parts.scheme in ("http", "https") and parts.host:
            return url
    raise Refused("Give the client a `url` such as https://attest.example.org, or set ATTEST_URL.", "url")


def clean_token(token: str) -> str:
    token = token.strip()
    if not (token and token.isascii() and token.isprintable()):
        raise TokenRefused("Give the client a `token` with the scope factors:read, or set ATTEST_TOKEN.", "token")
    return token
