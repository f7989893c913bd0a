"""A web worker's copy of the facts and the tokens.

One thread follows the database. Requests never query it for the present, so they outlive its absence.
"""

import logging
import math
import threading
from time import monotonic, sleep

from django.db import OperationalError, connection

from attest.accounts.actions import tokens
from attest.accounts.models import Scope, Token
from attest.history.log import Head, head, wrote
from attest.retrieval import stored
from scoring.snapshot import Snapshot

# In seconds. A request waits for the follower rather than answer from an older look, but only so long.
MAX_AGE, PERIOD, PATIENCE, LONG_PATIENCE, RETRY = 0.1, 0.09, 0.5, 30, 0.5
logger = logging.getLogger(__name__)


class Mirror:
    def __init__(self) -> None:
        self.following = False
        self.snapshot: Snapshot | None = None
        self.tokens: dict[str, Token] = {}
        self.readers: frozenset[str] = frozenset()  # the digests of the tokens that may read factors
        self.away = False
        self._head = Head(-1, -1)
        self._looked_at = -math.inf  # when the last look that succeeded began
        self._looking_since = math.inf
        self._looked = threading.Condition()

    @property
    def revision(self) -> int | None:
        return self.snapshot.revision if self.snapshot else None

    def follow(self) -> None:
        self.following = True
        threading.Thread(target=self._follow, name="mirror", daemon=True).start()

    def is_fresh(self) -> bool:
        """Whether the copy holds all of this worker's writes, and all others' up to 100 ms ago."""
        oldest = monotonic() - (0 if wrote.is_set() else MAX_AGE)
        return self._looked_at >= oldest or self._wait(oldest, PATIENCE)

    def is_at_hand(self, revision: int | None = None) -> bool:
        """Whether an answer from the copy, at that revision or later, needs no wait."""
        settled = self.away or (self._looked_at >= monotonic() - MAX_AGE and not wrote.is_set())
        return settled and (revision is None or revision <= (self.revision or 0))

    def refresh(self, patience: float = PATIENCE) -> bool:
        """Looks at once. Returns whether the copy now holds everything that was committed before the call."""
        now = monotonic()
        wrote.set()
        return self._wait(now, patience)

    def current(self) -> tuple[Snapshot, bool]:
        """The snapshot, and whether it is stale. Outside a web worker nothing follows, so it is read for the call."""
        if not self.following:
            return stored.load(), False
        stale = not self.is_fresh()
        if self.snapshot is None:
            raise OperationalError("The facts have not been read yet.")
        return self.snapshot, stale

    def token(self, digest: str) -> Token | None:
        if not self.following:
            return tokens.usable().filter(digest=digest).first()
        self.current()
        if digest not in self.tokens:
            self.refresh()  # it may have been made a moment ago
        return self.tokens.get(digest)

    def _wait(self, oldest: float, patience: float) -> bool:
        with self._looked:
            # Counted from the start of the look in hand, so that a hung database delays only the first requests.
            waited = max(0, monotonic() - self._looking_since)
            timeout = (LONG_PATIENCE if self.snapshot is None else patience) - waited
            return self._looked.wait_for(lambda: self.away or self._looked_at >= oldest, timeout) and not self.away

    def _follow(self) -> None:
        while True:
            if wrote.is_set():
                self._looked_at = -math.inf
                wrote.clear()
            self._looking_since = began = monotonic()
            try:
                self._look()
            except Exception as error:
                if not self.away:
                    logger.error("Serving factors from memory, as the database cannot be read: %s", error)
                connection.close()
                self.away = True
            else:
                self._looked_at, self.away = began, False
            with self._looked:
                self._looking_since = math.inf
                self._looked.notify_all()
            if self.away:
                sleep(RETRY)
            wrote.wait(began + PERIOD - monotonic())

    def _look(self) -> None:
        if (now := head()) == self._head:
            return
        # Every change to a token or a person is an event, and so moves the head.
        self.tokens = {token.digest: token for token in tokens.usable()}
        self.readers = frozenset(key for key, token in self.tokens.items() if token.allows(Scope.FACTORS_READ))
        if self.snapshot and stored.is_known(self.snapshot.revision):
            stored.catch_up(self.snapshot, now.revision)
        else:
            snapshot = stored.load()
            snapshot.prepare()
            self.snapshot = snapshot
        self._head = now


mirror = Mirror()
