"""Handles SIGTERM and Ctrl-C. Python runs a handler on the main thread, even in the middle of another handler."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from queue import SimpleQueue

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def handle_on_thread(number: signal.Signals, handler: Callable[[], object]) -> None:
    """For a handler that takes a lock. On the main thread, a second signal would wait for that lock for ever."""
    # Unlike `Event.set`, `SimpleQueue.put` may interrupt itself.
    received: SimpleQueue[None] = SimpleQueue()

    def handle_each() -> None:
        while True:
            received.get()
            handler()

    threading.Thread(target=handle_each, daemon=True).start()
    signal.signal(number, lambda *_: received.put(None))


@contextmanager
def interrupting_once() -> Iterator[None]:
    """SIGTERM acts as Ctrl-C does. Further signals are ignored, as they would break off the clean-up."""
    is_interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal is_interrupted
        if not is_interrupted:
            is_interrupted = True
            raise KeyboardInterrupt

    earlier_handlers = {number: signal.signal(number, interrupt) for number in STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in earlier_handlers.items():
            signal.signal(number, handler)
