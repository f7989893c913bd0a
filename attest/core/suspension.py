"""A process that is suspended in the middle of a write holds up every other writer."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# On PostgreSQL, a writer that gives no sign of life for this long loses its session to one that waits for it.
LIMIT_SECONDS = 8
# A running process notes that it is running much more often than this.
GAP_SECONDS = 4

_running_at = math.inf
_resumed_at = -math.inf


def note_running() -> None:
    global _running_at, _resumed_at
    now = time.monotonic()
    if now - _running_at > GAP_SECONDS:
        _resumed_at = now
    _running_at = now


def was_just_resumed() -> bool:
    now = time.monotonic()
    return now - _running_at > GAP_SECONDS or now - _resumed_at < LIMIT_SECONDS


@contextmanager
def put_off() -> Iterator[None]:
    """Ctrl-Z takes effect when the block has ended. Only a main thread can see to that, and Windows has no need."""
    if threading.current_thread() is not threading.main_thread() or not hasattr(signal, "SIGTSTP"):
        yield
        return

    was_pressed = False

    def remember(*details: object) -> None:
        nonlocal was_pressed
        was_pressed = True

    handler = signal.signal(signal.SIGTSTP, remember)
    try:
        yield
    finally:
        signal.signal(signal.SIGTSTP, handler)
        if was_pressed:
            signal.raise_signal(signal.SIGTSTP)
