"""Each periodic task leaves a heartbeat in the database, so that any process can tell when work has stalled."""

import socket
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from attest.background.models import Heartbeat
from attest.core.clock import format_time

GRACE = timedelta(minutes=5)
# A task that runs every two seconds would otherwise keep an idle database writing.
RECORD_EVERY = timedelta(seconds=20)


@contextmanager
def recording(task: str, period: timedelta) -> Iterator[None]:
    """Notes the start of a run, and its end unless it raises."""
    now = timezone.now()
    row = Heartbeat.objects.filter(task=task)
    if row.filter(finished_at__range=(now - RECORD_EVERY, now)).exists():
        yield
        return

    # A message may be lost with Redis, so one missed turn is no stall.
    patience = 2 * period + GRACE
    heartbeat = Heartbeat(task=task, host=socket.gethostname(), started_at=now, expected_by=now + patience)
    Heartbeat.objects.bulk_create(
        [heartbeat], update_conflicts=True, unique_fields=["task"], update_fields=["host", "started_at"]
    )
    yield

    finished_at = timezone.now()
    row.update(finished_at=finished_at, expected_by=finished_at + patience)


def forget_all_but(tasks: Collection[str]) -> None:
    """A task that an upgrade has removed would otherwise look stalled for ever."""
    Heartbeat.objects.exclude(task__in=tasks).delete()


def find_last_finish(task: str) -> datetime | None:
    return Heartbeat.objects.filter(task=task).values_list("finished_at", flat=True).first()


def list_warnings() -> list[str]:
    """Says in sentences what background work has stalled, and how to mend it. Empty if all is well."""
    now = timezone.now()
    heartbeats = list(Heartbeat.objects.order_by("task"))
    if not heartbeats:
        # Without Redis, the tasks start together with the pages.
        return [f"Background work has not run yet. {advise()}"] if settings.REDIS_URL else []

    last_start = max(heartbeat.started_at for heartbeat in heartbeats)
    # A heartbeat from the future was left by a wrong clock, and says nothing about the present.
    if not any(abs(now - heartbeat.started_at) <= GRACE for heartbeat in heartbeats):
        return [
            f"Background work is not running, so no reminder, sync or upload goes ahead. "
            f"It last ran at {format_time(last_start)}. {advise()}"
        ]

    return [_describe_stall(heartbeat) for heartbeat in heartbeats if heartbeat.expected_by < now]


def advise() -> str:
    """What to do when tasks do not start."""
    if settings.REDIS_URL:
        return "Check that `attest worker` and `attest beat` are running, and reach Redis."
    return "Without Redis, `attest serve` does this work, so check that it is running, and read its log."


def _describe_stall(heartbeat: Heartbeat) -> str:
    task = f"The background task “{heartbeat.task}”"
    started = format_time(heartbeat.started_at)
    if heartbeat.is_unfinished:
        return (
            f"{task} fails or hangs. It last started at {started} on {heartbeat.host}. "
            "Read Attest's log there, and restart the process if it shows no error."
        )
    return f"{task} has not started since {started}. {advise()}"
