"""Every process loads this file, so the senders are imported only by one that runs a task."""

from attest.celery import every


@every(seconds=30)
def send_digests() -> None:
    from attest.notifications import delivery, schedule

    schedule.sweep()
    delivery.deliver()


@every(seconds=10)
def deliver() -> None:
    from attest.notifications import delivery

    delivery.deliver()
