from functools import partial

from django.utils import timezone

from attest.background import threads
from attest.celery import every
from attest.imports.uploads import actions as uploads
from attest.imports.uploads import queue as upload_queue


@every(seconds=2)
def import_confirmed_uploads() -> None:
    for name in upload_queue.list_source_names():
        threads.start(f"the import of {name}", partial(upload_queue.import_confirmed, name), queue="uploads")


@every(hours=1)
def drop_abandoned_uploads() -> None:
    uploads.delete_abandoned(timezone.now())
