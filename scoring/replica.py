"""A client's copy of a server's snapshot, and the thread that keeps it up to date and sends the counts back."""

import logging
import math
import os
import threading
import weakref
from time import monotonic
from types import NoneType
from typing import TypeVar
from zoneinfo import ZoneInfo

from scoring.connection import Connection, TokenRefused, UnknownRevision, Unreachable
from scoring.index import Index
from scoring.messages import Changes
from scoring.snapshot import Snapshot
from scoring.usage import UsageCounter

REPORT_EVERY_SECONDS = 30
# No caller waits for the thread, so it gives a server time to put a large answer together.
PATIENCE_SECONDS = 15
T = TypeVar("T")
logger = logging.getLogger("scoring.client")


class Replica:
    """Read `stale` first, then `loaded`, then `snapshot`: the thread sets them in the opposite order."""

    def __init__(self, url: str, token: str, refresh_seconds: float, timeout: float) -> None:
        self.url = url
        self.refresh_seconds = refresh_seconds
        self.timeout = timeout
        self._connection = Connection(url, token)

        self.snapshot = Snapshot()
        self.loaded = False
        self.refusal: str | None = None  # why the server last refused the token, until it accepts it again
        self._applying: Changes | None = None
        self._warned = False

        self._reset_process_state()
        _replicas.add(self)

    def _reset_process_state(self) -> None:
        """Makes anew all that a forked child must not share with its parent."""
        self.usage = UsageCounter()
        self._thread: threading.Thread | None = None
        self._start_lock = threading.Lock()
        self._closing = threading.Event()
        self._refreshed = threading.Event()
        # Moments on the monotonic clock.
        self._stale_from = -math.inf
        self._wait_until = -math.inf

    @property
    def stale(self) -> bool:
        return monotonic() >= self._stale_from

    @property
    def ready(self) -> bool:
        """Whether the thread is running, and its first refresh is no longer waited for."""
        return self._running and monotonic() >= self._wait_until

    def start(self, deadline: float) -> None:
        """Follows the server in the background. Waits for the first refresh, but not past the deadline."""
        with self._start_lock:
            if not self._running:
                self._closing.clear()
                self._refreshed.clear()
                self._stale_from = -math.inf
                self._wait_until = monotonic() + self.timeout
                thread = threading.Thread(target=self._follow, name="attest-client", daemon=True)
                thread.start()
                self._thread = thread

        self._refreshed.wait(min(deadline, self._wait_until) - monotonic())
        if not self._refreshed.is_set():
            self._warn("it has not answered in full yet")

    def stop(self) -> None:
        self._closing.set()

    def close(self) -> None:
        self.stop()
        if self._thread:
            self._thread.join(self.timeout)
        if not self._running:
            self._connection.close()

    def call(self, path: str, response_type: type[T], body: object, deadline: float) -> T:
        return self._connection.call(path, response_type, body, deadline - monotonic())

    def recover_after_fork(self) -> None:
        """A child has none of its parent's other threads, so what they held or had half done would stay that way."""
        self._reset_process_state()
        self._connection.reset_after_fork()

        was_in_use = self.snapshot.reset_lock()
        if was_in_use and self._applying is not None:
            self.snapshot.index = Index(self.snapshot.index.documents.values())
            self._apply(self._applying)
        self._applying = None

    @property
    def _running(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def _follow(self) -> None:
        report_at = monotonic() + REPORT_EVERY_SECONDS
        while True:
            retry_after = self._refresh()
            self._wait_until = -math.inf
            self._refreshed.set()

            if monotonic() >= report_at:
                report_at = monotonic() + max(REPORT_EVERY_SECONDS, self._report_usage())
            if self._closing.wait(max(self.refresh_seconds, retry_after)):
                break

        self._report_usage()
        self._connection.close()

    def _refresh(self) -> float:
        """Returns the seconds for which the server asked to be left alone."""
        # However long this takes, answers are marked once it is overdue.
        self._stale_from = min(self._stale_from, monotonic() + self.timeout)
        try:
            changes = self._load_changes() or self._load_everything()
        except TokenRefused as error:
            self.refusal = f"Attest at {self.url} refused the token. {error}"
            self._stale_from = -math.inf
            return 0
        except Exception as error:  # whatever is wrong, the search must go on
            self._warn(str(error))
            self._stale_from = -math.inf
            return error.retry_after if isinstance(error, Unreachable) else 0

        self.refusal = None
        self._warned = False
        self._stale_from = -math.inf if changes.stale else math.inf
        return 0

    def _warn(self, reason: str) -> None:
        if not self._warned:
            self._warned = True
            fallback = f"its revision {self.snapshot.revision}" if self.loaded else "neutral factors"
            logger.warning("Attest at %s cannot be read (%s). Going on with %s.", self.url, reason, fallback)

    def _fetch(self, path: str) -> Changes:
        return self._connection.call(path, Changes, None, max(self.timeout, PATIENCE_SECONDS), patient=True)

    def _load_changes(self) -> Changes | None:
        """Brings the snapshot up to date. Returns None if only a whole new one will do."""
        if not self.loaded:
            return None

        try:
            changes = self._fetch(f"snapshot?since={self.snapshot.revision}")
        except UnknownRevision:
            return None

        # A server that was restored from a copy gives the same numbers to other revisions.
        if changes.since != self.snapshot.revision or changes.since_committed_at != self.snapshot.committed_at:
            return None
        if changes.time_zone != str(self.snapshot.zone):
            return None

        if changes.revision != changes.since:
            self._apply(changes)
        return changes

    def _apply(self, changes: Changes) -> None:
        self._applying = changes
        try:
            self.snapshot.advance(
                changes.revision, changes.documents, changes.forgotten, changes.policy, changes.committed_at
            )
        finally:
            self._applying = None

    def _load_everything(self) -> Changes:
        self._stale_from = -math.inf
        changes = self._fetch("snapshot")
        zone = ZoneInfo(changes.time_zone)
        snapshot = Snapshot(changes.documents, changes.policy or "", changes.revision, zone, changes.committed_at)
        snapshot.prepare()

        self.snapshot = snapshot
        self.loaded = True
        return changes

    def _report_usage(self) -> float:
        """Returns the seconds for which the server asked to be left alone."""
        if self.stale:
            return 0

        try:
            report = self.usage.take(self.snapshot.index).report
            if report.asked:
                self._connection.call("usage", NoneType, report, self.timeout)
        except Exception as error:  # counts are not worth the thread
            logger.info("Some usage counts did not reach Attest: %s", error)
            return error.retry_after if isinstance(error, Unreachable) else 0
        return 0


def _recover_all_after_fork() -> None:
    for replica in list(_replicas):
        replica.recover_after_fork()


_replicas: weakref.WeakSet[Replica] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(after_in_child=_recover_all_after_fork)
