"""Attest with waits that a test can sit out: a web worker for Granian, or the `attest` command.

The command sends itself the signal named in STOP_WITH, in the middle of the COPY of an import's second batch.
"""

import os
import signal

os.environ["DJANGO_SETTINGS_MODULE"] = "attest.settings"

from attest.core import bulk, outages, suspension
from attest.core.postgresql import base, watchdog

outages.LOCK_WAIT_SECONDS = 1
outages.PATIENCE_SECONDS = 1.5
base.CONNECTION_WAIT_SECONDS = 0.5
watchdog.TICK_SECONDS = 0.1
suspension.LIMIT_SECONDS = 2
suspension.GAP_SECONDS = 1.5


def stop_in_second_batch():
    from attest.imports import runner

    runner.BATCH = 2
    insert = bulk.insert
    batches = []

    def stop_after(rows):
        yield from rows
        if len(batches) == 2:
            os.kill(os.getpid(), signal.Signals[os.environ["STOP_WITH"]])

    def insert_and_stop(model, columns, rows):
        if model.__name__ == "Revision":
            batches.append(rows)
            rows = stop_after(rows)
        insert(model, columns, rows)

    bulk.insert = insert_and_stop


if __name__ == "__main__":
    from attest.cli import main
    from attest.core.startup import start_django

    start_django()
    stop_in_second_batch()
    main()
else:
    from attest.rsgi import application  # noqa: F401
