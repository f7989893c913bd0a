"""Celery's scheduler, for a clock that may be set back."""

import time
from typing import Any

from celery import beat

from attest.celery import LONG_AGO


class Scheduler(beat.Scheduler):
    """Celery would wait until the clock is back at each task's last run. This starts afresh, as after a restart."""

    last_tick = 0.0

    def tick(self, *args: Any, **kwargs: Any) -> float:
        now = time.time()
        if now < self.last_tick:
            for entry in self.schedule.values():
                entry.last_run_at = LONG_AGO
            self.populate_heap()
        self.last_tick = now
        return float(super().tick(*args, **kwargs))
