from functools import partial

from attest.background import threads
from attest.celery import every
from attest.notifications import delivery, schedule, webhook_feed
from attest.notifications.models import Route


@every(seconds=30)
def send_digests() -> None:
    schedule.sweep()
    _start_deliveries()


@every(seconds=10)
def deliver_messages() -> None:
    _start_deliveries()


def _start_deliveries() -> None:
    """Each route has a thread, so that a slow server holds up only its own messages."""
    webhook_feed.enqueue_new_events()
    for route in delivery.iterate_routes():
        queue = "" if route in Route.values else "channels"
        threads.start(f"the delivery by {route}", partial(delivery.deliver_route, route), queue=queue)
