"""Imports confirmed uploads in the background. A worker holds a lease, so each is imported once, even if one dies."""

import logging
from datetime import datetime, timedelta
from functools import partial
from uuid import uuid4

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from attest.background import leases, threads
from attest.background.leases import LeaseLost
from attest.core.errors import Refused
from attest.core.outages import OUTAGES
from attest.history.log import writing
from attest.imports import layouts, runs, source_records, source_settings
from attest.imports.models import Upload, UploadState
from attest.imports.progress import Reporter
from attest.imports.readers.tables.files import read_table
from attest.imports.summary import Summary
from attest.imports.uploads import actions, owner_names
from attest.imports.uploads.actions import ImportChoices
from attest.imports.uploads.reader import PREVIEW_REMEDIES

LEASE = timedelta(seconds=20)
MAX_ATTEMPTS = 3
USUAL_WAIT = timedelta(seconds=10)

logger = logging.getLogger(__name__)


def list_source_names() -> list[str]:
    """The sources that confirmed uploads are for."""
    return list(dict.fromkeys(_list_confirmed().values_list("source_name", flat=True)))


def import_confirmed(source_name: str) -> None:
    """Takes a source's uploads one at a time, in the order of their confirmation."""
    for upload in _list_confirmed().filter(source_name=source_name):
        # Looking first spares SQLite's lock while another worker is at it.
        leased = None if upload.is_running(timezone.now()) else _take_lease(upload)
        if leased is None:
            return

        try:
            with leases.holding(renew=partial(_renew_lease, leased), give_up=partial(_give_up_lease, leased)):
                _try_to_import(leased)
        except LeaseLost:
            return


def list_progress(now: datetime) -> list[tuple[Upload, str]]:
    return [(upload, describe_progress(upload, now)) for upload in _list_confirmed()]


def describe_progress(upload: Upload, now: datetime) -> str:
    """How far a confirmed upload's import has come, or why it has not begun."""
    if upload.is_running(now):
        return f"{upload.progress}."

    running = [other for other in _list_confirmed() if other.is_running(now)]
    for other in running:
        if other.source_name == upload.source_name:
            return f"Waiting for the import of {other.name} to finish."

    if now - (upload.leased_until or upload.at) < USUAL_WAIT:
        return "Its worker has stopped. Another is about to go on." if upload.attempts else "It is about to start."

    if running:
        return "Waiting for a free worker, while other tables are being imported."
    return runs.explain_missing_worker()


def _list_confirmed() -> QuerySet[Upload]:
    return Upload.objects.filter(state=UploadState.CONFIRMED).defer("choices").order_by("at", "pk")


def _try_to_import(upload: Upload) -> None:
    try:
        _import(upload)
    except (LeaseLost, *OUTAGES):
        raise  # After an outage the lease runs out, and the import is tried again.
    except (Refused, OSError) as error:
        _fail(upload, str(error))
    except Exception:
        logger.exception("The import of %s failed.", upload.name)
        _fail(upload, runs.UNFORESEEN_ERROR)


def _import(upload: Upload) -> None:
    if upload.attempts > MAX_ATTEMPTS:
        raise Refused(
            f"The import was cut short {MAX_ATTEMPTS} times. The server may have too little memory for this table."
        )
    if not (upload.person.is_active and upload.person.is_admin):
        raise Refused("Whoever uploaded the table is no longer an admin.")

    choices = actions.load_choices(upload)
    with actions.open_file(upload) as path:
        table = read_table(
            path,
            upload.name,
            choices.encoding,
            choices.layout.sheet,
            choices.layout.header_row or None,
            config=choices.config,
            remedies=PREVIEW_REMEDIES,
        )

    reporter = Reporter(lambda text: _renew_lease(upload, progress=text))
    reporter.begin(f"Rows read: {len(table.rows):,}")
    summary = actions.run_import(upload, table, choices, dry_run=False, progress=reporter.count_records)
    if upload.attempts > 1:
        summary.notes.append("This import was interrupted. Rows that had come in by then count as unchanged.")
    _finish(upload, choices, summary)


@transaction.atomic
def _finish(upload: Upload, choices: ImportChoices, summary: Summary) -> None:
    actor = upload.person.acting()
    with writing(actor) as write:
        source_settings.save_config(write, choices.source, choices.config_text)

    # Past reviews may come in under a register's name, and say nothing of how the register is laid out.
    if not choices.reviews or not source_records.has_any(choices.source):
        layouts.remember(choices.source, choices.layout)
    owner_names.save_matches(choices.owner_matches)
    runs.record_run(choices.source, actor, summary)

    _release_lease(upload, state=UploadState.IMPORTED, result=str(summary), choices={})
    upload.chunks.all().delete()


@transaction.atomic
def _fail(upload: Upload, cause: str) -> None:
    error = runs.describe_failure(cause.replace("\0", ""), upload.source_name, upload.log_length)
    _release_lease(upload, state=UploadState.PREVIEW, error=error)
    runs.record_run(upload.source_name, upload.person.acting(), error=error)


def _take_lease(upload: Upload) -> Upload | None:
    now = timezone.now()
    lease = uuid4().hex
    is_free = Q(leased_until=None) | Q(leased_until__lt=now)
    Upload.objects.filter(is_free, pk=upload.pk, state=UploadState.CONFIRMED).update(
        lease=lease, leased_until=now + LEASE, attempts=F("attempts") + 1, progress="Reading the file"
    )
    return Upload.objects.filter(pk=upload.pk, lease=lease).select_related("person").first()


def _renew_lease(upload: Upload, **changes: object) -> None:
    threads.raise_if_stopping()
    _update_if_leased(upload, leased_until=timezone.now() + LEASE, **changes)


def _give_up_lease(upload: Upload) -> None:
    """The table is not to blame for a restart, so any number of them count as one attempt."""
    _update_if_leased(upload, lease="", leased_until=timezone.now(), attempts=1)


def _release_lease(upload: Upload, **changes: object) -> None:
    _update_if_leased(upload, lease="", leased_until=None, at=timezone.now(), **changes)


def _update_if_leased(upload: Upload, **changes: object) -> None:
    if not Upload.objects.filter(pk=upload.pk, lease=upload.lease).update(**changes):
        raise LeaseLost
