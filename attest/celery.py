"""Background work. Every task is a sweep over the database, so it is safe to repeat or to lose.

A task only starts its sweep on a thread, unless the last one is still going. So a worker is always free for the next.
"""

import os
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from celery import Celery, Task

from attest.background import threads

# Beat runs a task at start-up if its last run is older than its period.
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)
# A frequent task would otherwise expire on its way to a worker whose clock is a little ahead.
MIN_EXPIRY_SECONDS = 10

app = Celery("attest", broker=os.environ.get("ATTEST_REDIS_URL") or "memory://")
app.conf.update(
    beat_schedule={},
    beat_scheduler="attest.beat:Scheduler",
    broker_connection_max_retries=None,
    task_ignore_result=True,
    worker_cancel_long_running_tasks_on_connection_loss=True,
    worker_hijack_root_logger=False,
)
app.autodiscover_tasks()


def every(**period: float) -> Callable[[Callable[[], object]], Task]:
    """Make a function a task that beat, or the timer in `attest serve`, runs at start-up and then with this period."""
    seconds = timedelta(**period).total_seconds()

    def schedule(sweep: Callable[[], object]) -> Task:
        name = f"{sweep.__module__}.{sweep.__name__}"
        app.conf.beat_schedule[name] = {
            "task": name,
            "schedule": seconds,
            "options": {"expires": max(seconds, MIN_EXPIRY_SECONDS)},
            "last_run_at": LONG_AGO,
        }

        def run() -> None:
            # The `celery` command imports this module before Django is set up.
            from attest.background import heartbeats
            from attest.installation import shared_settings

            # A setting may have been changed since this process started.
            shared_settings.check()
            with heartbeats.recording(sweep.__name__, timedelta(seconds=seconds)):
                sweep()

        def start() -> None:
            threads.start(name, run)

        return app.task(name=name)(start)

    return schedule
