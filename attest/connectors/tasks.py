from datetime import timedelta

from django.utils import timezone

from attest.celery import every
from attest.history.events import SYSTEM
from attest.imports.models import Connection, Upload


@every(seconds=15)
def sync_due_sources() -> None:
    due = Connection.objects.filter(due_at__lte=timezone.now()).order_by("due_at")
    for name in list(due.values_list("name", flat=True)):
        from attest.connectors.syncing import sync_one

        sync_one(name, SYSTEM)


@every(hours=1)
def drop_abandoned_uploads() -> None:
    Upload.objects.filter(at__lt=timezone.now() - timedelta(days=1)).delete()
