"""A web worker's copy of the facts and the tokens.

One thread polls the database. Requests never query it for the present, so they are answered while it is away.
"""

import logging
import math
import threading
from time import monotonic, sleep

from django.db import OperationalError, connection

from attest.accounts.hashing import hash_secret
from attest.accounts.models import Token
from attest.accounts.selectors import usable_tokens
from attest.core import outages
from attest.history.log import Head, wrote
from attest.retrieval import stored
from attest.retrieval.token_cache import TokenCache
from scoring.snapshot import Snapshot

POLL_SECONDS = 0.09
RETRY_SECONDS = 0.5
# A request waits for the next poll rather than answer from one that is older than this.
MAX_AGE_SECONDS = 0.1
# How long it waits: once there is a snapshot to fall back on, and before.
WAIT_SECONDS = 0.5
FIRST_WAIT_SECONDS = 30

logger = logging.getLogger(__name__)


class Cache:
    def __init__(self) -> None:
        self.following = False
        self.snapshot: Snapshot | None = None
        self.tokens = TokenCache()
        self._head: Head | None = None
        self.database_away = False
        # From a poll that finds changes until one that finds none, as the tokens may have aged in between.
        self._is_catching_up = False
        self._last_poll_failed = False
        # The start of the last poll that succeeded, and of the one that is running.
        self._last_poll_at = -math.inf
        self._polling_since = math.inf
        self._poll_ended = threading.Condition()

    @property
    def revision(self) -> int | None:
        return self.snapshot.revision if self.snapshot else None

    def start_following(self) -> None:
        self.following = True
        self.tokens.start_standby()
        threading.Thread(target=self._poll_forever, name="cache", daemon=True).start()

    def is_fresh(self) -> bool:
        """Whether the copy holds all of this worker's writes, and all others' up to 100 ms ago."""
        # In this order, as the polling thread resets the time before it clears the flag.
        return not wrote.is_set() and self._last_poll_at >= monotonic() - MAX_AGE_SECONDS

    def is_ready(self) -> bool:
        """Whether to answer from the copy at once: it is fresh, or waiting would not make it so."""
        return self.is_fresh() or self.database_away

    def current(self) -> tuple[Snapshot, bool]:
        """Return the snapshot, and whether it is stale. Outside a web worker, it is read for the call."""
        if not self.following:
            return stored.load(), False

        fresh = self.is_fresh() or self._wait_until_fresh()
        if self.snapshot is None:
            raise OperationalError("The facts have not been read yet.")
        return self.snapshot, not fresh

    def refresh(self, timeout: float = WAIT_SECONDS) -> bool:
        """Poll at once. Return whether the copy now holds everything that was committed before the call."""
        now = monotonic()
        wrote.set()
        return self._wait_for_poll(started_after=now, timeout=timeout)

    def find_token(self, digest: str) -> Token | None:
        if not self.following:
            return usable_tokens().filter(digest=digest).first()

        self.current()
        max_age = MAX_AGE_SECONDS
        if digest not in self.tokens.by_digest:
            # It may have been made a moment ago.
            self.refresh()
            max_age = 0
        if self._is_catching_up and not self.is_ready():
            self.tokens.confirm(max_age)
        return self.tokens.by_digest.get(digest)

    def peek_token(self, secret: str) -> Token | None:
        """Return the token as of the last poll. That is enough to route a request, but not to admit it."""
        return self.tokens.by_digest.get(hash_secret(secret))

    def _wait_until_fresh(self) -> bool:
        max_age = 0 if wrote.is_set() else MAX_AGE_SECONDS
        return self._wait_for_poll(started_after=monotonic() - max_age, timeout=WAIT_SECONDS)

    def _wait_for_poll(self, started_after: float, timeout: float) -> bool:
        """Return whether a poll that started after that time has succeeded."""

        def is_settled() -> bool:
            return self.database_away or self._last_poll_at >= started_after

        with self._poll_ended:
            if self.snapshot is None:
                timeout = FIRST_WAIT_SECONDS
            # Counted from the start of the running poll, so that a hung database delays only the first requests.
            timeout -= max(0, monotonic() - self._polling_since)
            return self._poll_ended.wait_for(is_settled, timeout) and not self.database_away

    def _poll_forever(self) -> None:
        outages.limit_patience()
        while True:
            if wrote.is_set():
                self._last_poll_at = -math.inf
                wrote.clear()

            started_at = monotonic()
            self._poll(started_at)

            if self.database_away:
                sleep(RETRY_SECONDS)
            wrote.wait(started_at + POLL_SECONDS - monotonic())

    def _poll(self, started_at: float) -> None:
        self._polling_since = started_at
        try:
            self._read_changes()
        except Exception as error:
            if not self._last_poll_failed:
                logger.error("Serving factors from memory, as the database cannot be read: %s", error)
            connection.close()
            self.database_away = True
            self._last_poll_failed = True
            # It may come back restored from a copy, with other contents under the same head.
            self._head = None
            self.tokens.forget_head()
        else:
            self._last_poll_at = started_at
            self._last_poll_failed = False

        with self._poll_ended:
            self._polling_since = math.inf
            self._poll_ended.notify_all()

    def _read_changes(self) -> None:
        latest = self.tokens.read()
        self._is_catching_up = latest != self._head
        # Now and not after the facts, as the fast path trusts old tokens for as long as the database is away.
        self.database_away = False
        if latest == self._head:
            return

        if self.snapshot and stored.can_catch_up(self.snapshot):
            stored.catch_up(self.snapshot, latest.revision)
        else:
            snapshot = stored.load()
            snapshot.prepare()
            self.snapshot = snapshot
        self._head = latest


cache = Cache()
