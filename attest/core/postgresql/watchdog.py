"""Ends waits that would never end, and leaves long work alone.

A time limit on statements cannot tell the two apart. Nor does PostgreSQL enforce one while it is frozen, or while it
waits for the rest of a COPY. So while one of this process's connections is busy, a second one checks in:

- If the server does not answer that either, it is frozen, and the connections that wait for it are cut.
- Each check shows that this process is running. One that holds up a write and shows no such sign has been suspended,
  and its session is ended, which rolls its transaction back.
"""

import logging
import math
import os
import secrets
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import psycopg
from psycopg.pq import TransactionStatus

from attest.core import suspension

# Time is counted in ticks, as the clock also runs while this process is suspended.
TICK_SECONDS = 0.5
TICKS_BEFORE_CHECKING = 3

BUSY = (TransactionStatus.ACTIVE, TransactionStatus.INTRANS, TransactionStatus.INERROR)

# Only a session of Attest's that is writing. A backup is not, and an upgrade or a restore holds an advisory lock.
END_SUSPENDED_WRITERS = """
    SELECT holder.application_name, pg_terminate_backend(holder.pid)
    FROM pg_stat_activity AS holder
    WHERE holder.pid IN (
            SELECT unnest(pg_blocking_pids(pid)) FROM pg_stat_activity
            WHERE application_name = current_setting('application_name') AND wait_event_type = 'Lock'
        )
        AND holder.application_name ~ ' #[0-9a-f]{8}$'
        AND holder.backend_xid IS NOT NULL
        AND holder.wait_event_type = 'Client'
        AND NOT EXISTS (SELECT FROM pg_locks WHERE pid = holder.pid AND locktype = 'advisory')
        AND NOT EXISTS (
            SELECT FROM pg_stat_activity
            WHERE application_name = holder.application_name AND state_change > now() - make_interval(secs => %s)
        )
"""

logger = logging.getLogger(__name__)


@dataclass
class Watch:
    params: dict[str, Any]
    patience: float
    busy_ticks: int = 0


class Watchdog:
    def __init__(self) -> None:
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._process_id = secrets.token_hex(4)
        self._watches: WeakKeyDictionary[psycopg.Connection, Watch] = WeakKeyDictionary()
        self._lock = threading.Lock()
        self._is_running = False
        self._check: threading.Thread | None = None
        self._check_connection: psycopg.Connection | None = None
        self._unanswered_ticks = 0
        self._gave_up_at = -math.inf

    def sign(self, application_name: str) -> str:
        """Return a name that only this process's sessions have. PostgreSQL keeps 63 characters of it."""
        return f"{application_name[:50]} #{self._process_id}"

    def watch(self, connection: psycopg.Connection, params: dict[str, Any], *, patience: float) -> None:
        """Cut the connection if it waits for a server that has answered nothing for `patience` seconds."""
        with self._lock:
            self._watches[connection] = Watch(params, patience)
            if not self._is_running:
                self._is_running = True
                threading.Thread(target=self._tick_forever, name="watchdog", daemon=True).start()

    def has_just_given_up(self) -> bool:
        return time.monotonic() - self._gave_up_at < TICK_SECONDS

    def _tick_forever(self) -> None:
        while True:
            suspension.note_running()
            time.sleep(TICK_SECONDS)
            self._tick()

    def _tick(self) -> None:
        busy = self._find_busy()
        if not busy:
            self._stop_checking()
            return

        for connection, watch in busy.items():
            silent_seconds = min(self._unanswered_ticks, watch.busy_ticks) * TICK_SECONDS
            if silent_seconds >= watch.patience and connection.pgconn.transaction_status == TransactionStatus.ACTIVE:
                self._gave_up_at = time.monotonic()
                _cut(connection)

        self._unanswered_ticks += 1
        if not self._is_checking():
            params = next(iter(busy.values())).params
            self._check = threading.Thread(target=self._check_in, args=[params], name="watchdog-check", daemon=True)
            self._check.start()

    def _find_busy(self) -> dict[psycopg.Connection, Watch]:
        with self._lock:
            watches = dict(self._watches)
        for connection, watch in watches.items():
            watch.busy_ticks = watch.busy_ticks + 1 if connection.pgconn.transaction_status in BUSY else 0
        return {connection: watch for connection, watch in watches.items() if watch.busy_ticks >= TICKS_BEFORE_CHECKING}

    def _is_checking(self) -> bool:
        return self._check is not None and self._check.is_alive()

    def _stop_checking(self) -> None:
        self._unanswered_ticks = 0
        if self._check_connection is None:
            return
        if self._is_checking():
            _cut(self._check_connection)
        else:
            self._check_connection.close()
            self._check_connection = None

    def _check_in(self, params: dict[str, Any]) -> None:
        try:
            if self._check_connection is None or self._check_connection.closed:
                self._check_connection = psycopg.connect(**params, autocommit=True)
            for name, _ in self._check_connection.execute(END_SUSPENDED_WRITERS, [suspension.LIMIT_SECONDS]):
                logger.warning("Ended the database session of %r, which was suspended while others waited.", name)
        except psycopg.errors.ConnectionTimeout:
            return
        except psycopg.Error as error:
            # A refusal is an answer too.
            logger.debug("The watchdog's check was refused: %s", error)
        self._unanswered_ticks = 0


def _cut(connection: psycopg.Connection) -> None:
    """Wake the thread that waits on the connection, with an error. Only that thread may close it."""
    with suppress(OSError, psycopg.Error), socket.socket(fileno=socket.dup(connection.fileno())) as duplicate:
        duplicate.shutdown(socket.SHUT_RDWR)


watchdog = Watchdog()
