"""A web worker's copy of the tokens, each with its person."""

import logging
import math
import threading
from time import monotonic

from django.db import connection

from attest.accounts.models import Scope, Token
from attest.accounts.selectors import usable_tokens
from attest.core import outages
from attest.history.log import Head, head
from attest.retrieval import visibility

# How long requests wait for the standby thread, and how long that keeps its connection after the last of them.
WAIT_SECONDS = 2
IDLE_SECONDS = 1

logger = logging.getLogger(__name__)


class TokenCache:
    """The cache's thread reads them at each poll. While that is busy with the facts, a standby thread does."""

    def __init__(self) -> None:
        self.by_digest: dict[str, Token] = {}
        self.fast_path_digests: frozenset[str] = frozenset()
        self._head: Head | None = None
        self._reading = threading.Lock()
        self._read_at = -math.inf
        self._wanted = threading.Event()
        # Since when the standby thread has been trying without success.
        self._trying_since = math.inf
        self._was_read = threading.Condition()

    def read(self) -> Head:
        """Bring the copy up to date, and return the head that it is of."""
        connection.ensure_connection()
        with self._reading:
            started_at = monotonic()
            latest = head()
            # Every change to a token or a person is an event, and so moves the head.
            if latest != self._head:
                tokens = list(usable_tokens())
                self.fast_path_digests = frozenset(token.digest for token in tokens if _reads_all_factors(token))
                self.by_digest = {token.digest: token for token in tokens}
            self._head = latest

            with self._was_read:
                self._read_at = started_at
                self._trying_since = math.inf
                self._was_read.notify_all()
        return latest

    def forget_head(self) -> None:
        self._head = None

    def confirm(self, max_age: float) -> None:
        """Wait until the copy is no older than that, unless the database does not answer."""
        now = monotonic()
        with self._was_read:
            if self._read_at >= now - max_age:
                return
            self._wanted.set()
            # Counted from the first request that waited, so that a hung database delays only the first requests.
            self._trying_since = min(self._trying_since, now)
            timeout = self._trying_since + WAIT_SECONDS - now
            self._was_read.wait_for(lambda: self._read_at >= now - max_age, timeout)

    def start_standby(self) -> None:
        threading.Thread(target=self._read_when_wanted, name="tokens", daemon=True).start()

    def _read_when_wanted(self) -> None:
        outages.limit_patience()
        while True:
            if not self._wanted.wait(IDLE_SECONDS):
                connection.close()
                self._wanted.wait()
            self._wanted.clear()
            try:
                self.read()
            except Exception as error:
                logger.debug("The tokens were not read: %s", error)
                connection.close()


def _reads_all_factors(token: Token) -> bool:
    return token.allows(Scope.FACTORS_READ) and not visibility.is_restricted(token.person)
