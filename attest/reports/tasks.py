from attest.celery import every
from attest.core.clock import clock
from attest.reports import daily


@every(minutes=30)
def check_history() -> None:
    daily.check_and_publish(clock().today)
