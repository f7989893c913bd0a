from attest.celery import every
from attest.notifications import delivery, schedule


@every(seconds=30)
def send_digests() -> None:
    schedule.sweep()
    delivery.deliver()


@every(seconds=10)
def deliver() -> None:
    delivery.deliver()
