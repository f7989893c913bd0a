from django.utils import timezone

from attest.celery import every
from attest.imports import uploads


@every(hours=1)
def drop_abandoned_uploads() -> None:
    uploads.delete_abandoned(timezone.now())
