from functools import partial

from django.utils import timezone

from attest.background import threads
from attest.celery import every
from attest.connectors.syncing import sync_source
from attest.history.events import SYSTEM
from attest.imports.models import Source


@every(seconds=15)
def sync_due_sources() -> None:
    due = Source.objects.due(timezone.now()).order_by("due_at")
    names = list(due.values_list("name", flat=True))
    for name in names:
        threads.start(f"the sync of {name}", partial(sync_source, name, SYSTEM), queue="syncs")
