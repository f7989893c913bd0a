from attest.celery import every
from attest.core.clock import clock
from attest.reports import clock_check, daily_check


@every(minutes=30)
def check_history() -> None:
    daily_check.check_and_publish(clock().today)


@every(seconds=30)
def check_clock() -> None:
    clock_check.resume_work()
