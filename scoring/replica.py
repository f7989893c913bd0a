"""A client's copy of a server's snapshot, and the thread that keeps it up to date and sends the counts back."""

import logging
import threading
from contextlib import closing
from time import monotonic
from types import NoneType
from typing import TypeVar
from zoneinfo import ZoneInfo

import httpx
import msgspec

from scoring.errors import Refused
from scoring.messages import Changes
from scoring.snapshot import Snapshot
from scoring.tally import Tally

REPORT_EVERY_SECONDS = 30
T = TypeVar("T")
logger = logging.getLogger("scoring.client")


class TokenRefused(Refused):
    status = 401


class UnknownRevision(Refused):
    status = 410


class Unreachable(ConnectionError):
    pass


REFUSALS: dict[int, type[Refused]] = {401: TokenRefused, 403: TokenRefused, 410: UnknownRevision}


class Replica:
    def __init__(self, url: str, token: str, refresh_seconds: float, timeout: float) -> None:
        self.url = url
        self.refresh_seconds = refresh_seconds
        self.timeout = timeout
        self._token = token

        self.snapshot = Snapshot()
        self.tally = Tally()
        self.loaded = False
        self.stale = False
        self.refusal: str | None = None  # why the server last refused the token, until it accepts it again

        self.closing = threading.Event()
        self._start_lock = threading.Lock()
        self._thread: threading.Thread | None = None

    @property
    def running(self) -> bool:
        """False again in a forked child, which inherits the snapshot but not the thread."""
        return self._thread is not None and self._thread.is_alive()

    def start(self) -> None:
        """Loads the snapshot, and then follows the server in the background."""
        with self._start_lock:
            if self.running:
                return

            # A forked child must share neither its parent's connections nor its counts.
            headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
            self._http = httpx.Client(base_url=f"{self.url}/api/v1/", headers=headers, timeout=self.timeout)
            self.tally = Tally()

            self._refresh()
            self.closing.clear()
            self._thread = threading.Thread(target=self._follow, name="attest-client", daemon=True)
            self._thread.start()

    def close(self) -> None:
        self.closing.set()
        if self._thread:
            self._thread.join()

    def call(self, path: str, response_type: type[T], body: object = None) -> T:
        """Sends a GET, or a POST if there is a body. Raises Refused or Unreachable if that fails."""
        try:
            if body is None:
                response = self._http.get(path)
            else:
                response = self._http.post(path, content=msgspec.json.encode(body))
            return _decode_response(response, response_type)
        except (httpx.HTTPError, msgspec.DecodeError) as error:
            raise Unreachable(f"{type(error).__name__}: {error}") from error

    def _follow(self) -> None:
        reported_at = monotonic()
        with closing(self._http):
            while not self.closing.wait(self.refresh_seconds):
                self._refresh()
                if monotonic() - reported_at > REPORT_EVERY_SECONDS:
                    self._report_usage()
                    reported_at = monotonic()
            self._report_usage()

    def _refresh(self) -> None:
        try:
            changes = self._load_changes() or self._load_everything()
        except TokenRefused as error:
            self.refusal = f"Attest at {self.url} refused the token. {error}"
        except Exception as error:  # whatever is wrong, the search must go on
            if not self.stale:
                fallback = f"its revision {self.snapshot.revision}" if self.loaded else "neutral factors"
                logger.warning("Attest at %s cannot be read (%s). Going on with %s.", self.url, error, fallback)
            self.stale = True
        else:
            self.stale = changes.stale
            self.refusal = None

    def _load_changes(self) -> Changes | None:
        """Brings the snapshot up to date. Returns None if only a whole new one will do."""
        if not self.loaded:
            return None

        try:
            changes = self.call(f"snapshot?since={self.snapshot.revision}", Changes)
        except UnknownRevision:
            return None
        if changes.time_zone != str(self.snapshot.zone):
            return None

        if changes.revision != changes.since:
            self.snapshot.advance(changes.revision, changes.documents, changes.forgotten, changes.policy)
        return changes

    def _load_everything(self) -> Changes:
        changes = self.call("snapshot", Changes)
        snapshot = Snapshot(changes.documents, changes.policy or "", changes.revision, ZoneInfo(changes.time_zone))
        snapshot.prepare()

        self.snapshot = snapshot
        self.loaded = True
        return changes

    def _report_usage(self) -> None:
        if not self.loaded or self.stale:
            return

        report = self.tally.take(self.snapshot.index).report
        if not report.asked:
            return

        try:
            self.call("usage", NoneType, report)
        except (Unreachable, Refused) as error:
            logger.info("Some usage counts did not reach Attest: %s", error)


def _decode_response(response: httpx.Response, response_type: type[T]) -> T:
    if response.is_success:
        return msgspec.json.decode(response.content or b"null", type=response_type)

    # Any other error page may come from a proxy, and says nothing of the request or the token.
    if response.is_client_error and response.headers.get("Content-Type") == "application/problem+json":
        problem = msgspec.json.decode(response.content)
        refusal_type = REFUSALS.get(response.status_code, Refused)
        raise refusal_type(problem["detail"], problem.get("field"))

    raise Unreachable(f"HTTP {response.status_code}")
