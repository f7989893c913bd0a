"""Runs each piece of background work on a thread of its own, so that a slow one holds up no other."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress

from django.db import connection

from attest.core.errors import Refused
from attest.core.outages import OUTAGES

DEFAULT_CONCURRENCY = 16
# Stopping waits this long for work to end, and as long again for the clean-up. Docker kills after ten seconds.
STOP_SECONDS = 2

logger = logging.getLogger(__name__)

stopping = threading.Event()

_lock = threading.Lock()
_stop_lock = threading.Lock()
_running: dict[str, threading.Thread] = {}
_clean_ups: list[Callable[[], object]] = []
_slots: defaultdict[str, threading.Semaphore] | None = None


class Stopped(BaseException):
    """The process is stopping. Like `KeyboardInterrupt`, this is no failure of the work, and passes its handlers."""


def enable(concurrency: int = DEFAULT_CONCURRENCY) -> None:
    """For a process that lives long, and calls `stop` at its end. Any other does the work in the caller's thread."""
    global _slots
    _slots = defaultdict(lambda: threading.Semaphore(concurrency))


def start(name: str, work: Callable[[], object], *, queue: str = "") -> None:
    """Does nothing if work of that name is under way. Only so many of one `queue` run at once, and the rest wait."""
    if _slots is None:
        work()
        return

    with _lock:
        if name in _running or stopping.is_set():
            return
        slot = _slots[queue] if queue else None
        # A daemon, as a thread that waits for a server cannot be interrupted, and must not keep the process alive.
        thread = threading.Thread(target=_run, args=(name, work, slot), name=name, daemon=True)
        thread.start()
        _running[name] = thread


def stop() -> None:
    """Asks all work to end, and cleans up after what does not. A second call waits for the first."""
    with _stop_lock:
        if stopping.is_set():
            return
        stopping.set()
        with _lock:
            running = list(_running.values())
        _wait_for(running)

        # On threads too, so that a database that does not answer cannot keep the process from ending.
        cleaners = [threading.Thread(target=clean_up, daemon=True) for clean_up in _clean_ups.copy()]
        for cleaner in cleaners:
            cleaner.start()
        _wait_for(cleaners)


def raise_if_stopping() -> None:
    if stopping.is_set():
        raise Stopped


@contextmanager
def on_stop(clean_up: Callable[[], object]) -> Iterator[None]:
    """Calls `clean_up` if the process stops inside this block. That may be from another thread, and twice."""
    _clean_ups.append(clean_up)
    try:
        raise_if_stopping()
        yield
    except (Stopped, KeyboardInterrupt):
        clean_up()
        raise
    finally:
        _clean_ups.remove(clean_up)


def _run(name: str, work: Callable[[], object], slot: threading.Semaphore | None) -> None:
    try:
        with slot or nullcontext(), suppress(Stopped):
            raise_if_stopping()
            work()
    except (Refused, *OUTAGES) as error:
        logger.error("Background work failed: %s. %s", name, error)
    except Exception:
        logger.exception("Background work failed: %s.", name)
    finally:
        with _lock:
            del _running[name]
        connection.close()


def _wait_for(threads: Iterable[threading.Thread]) -> None:
    deadline = time.monotonic() + STOP_SECONDS
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
