from django.utils import timezone

from attest.celery import every
from attest.history.events import SYSTEM
from attest.imports.models import Connection


@every(seconds=15)
def sync_due_sources() -> None:
    due = Connection.objects.filter(due_at__lte=timezone.now()).order_by("due_at")
    for name in list(due.values_list("name", flat=True)):
        from attest.connectors.syncing import sync_one

        sync_one(name, SYSTEM)
