"""A lease is a column that says until when one process has a piece of work to itself."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from django.db import connection

from attest.background import threads
from attest.core.outages import OUTAGES

RENEW_EVERY_SECONDS = 4


class LeaseLost(Exception):
    """The work is no longer this process's to do."""


@contextmanager
def holding(*, renew: Callable[[], object], give_up: Callable[[], object]) -> Iterator[None]:
    """Renews a lease from a thread, and gives it up if the process is stopped.

    So the lease can be short, and soon over after a kill, however long one step of the work takes.
    """
    is_over = threading.Event()

    def renew_until_over() -> None:
        with suppress(LeaseLost, threads.Stopped):
            while not is_over.wait(RENEW_EVERY_SECONDS):
                with suppress(*OUTAGES), closing(connection):
                    renew()

    def try_to_give_up() -> None:
        with suppress(LeaseLost, *OUTAGES):
            give_up()

    threading.Thread(target=renew_until_over, daemon=True).start()
    try:
        with threads.on_stop(try_to_give_up):
            yield
    finally:
        is_over.set()
