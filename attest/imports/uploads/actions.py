"""Keeps an uploaded table in the database while an admin looks at what it would change, until it is imported."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from tempfile import NamedTemporaryFile

import msgspec
from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from msgspec import Struct

from attest.accounts.models import Person
from attest.history.log import head
from attest.imports.layouts import Layout
from attest.imports.models import Upload, UploadState
from attest.imports.readers.config import Config, parse_config
from attest.imports.readers.dates import DateOrder
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.tables.table import Table
from attest.imports.runner import Progress
from attest.imports.summary import Summary
from attest.imports.table_imports import import_table
from attest.imports.uploads.reader import PREVIEW_REMEDIES

CHUNK_BYTES = 1024 * 1024
LIFETIME = timedelta(days=1)


class ImportChoices(Struct, frozen=True, kw_only=True):
    """All that decides what an upload's import does."""

    source: str
    encoding: str | None
    reviews: bool
    complete: bool
    date_order: DateOrder | None
    id_prefix: str
    config_text: str
    mapping: dict[str, int]
    owner_matches: dict[str, str]  # An empty owner turns down the one that was suggested for the name.
    layout: Layout  # for the source to remember; it has the sheet and the header row
    typed: dict[str, str]  # the form's fields that the admin set, for the preview to show again after a failure

    @property
    def config(self) -> Config:
        return parse_config(self.config_text).over(self.layout.nearby_config)


def store(file: UploadedFile, person: Person) -> Upload:
    """Save a file. Each chunk is a write of its own, so that a large file holds up nobody's review."""
    upload = Upload.objects.create(person=person, name=str(file.name))
    for chunk in file.chunks(CHUNK_BYTES):
        upload.chunks.create(data=chunk)
    return upload


@contextmanager
def open_file(upload: Upload) -> Iterator[Path]:
    chunks = upload.chunks.order_by("pk").values_list("data", flat=True)
    with NamedTemporaryFile(prefix="attest-upload-") as file:
        file.writelines(chunks.iterator(chunk_size=8))
        file.flush()
        yield Path(file.name)


def run_import(
    upload: Upload, table: Table, choices: ImportChoices, *, dry_run: bool, progress: Progress | None = None
) -> Summary:
    options = ReadOptions(
        zone=settings.ZONE,
        date_order=choices.date_order,
        owners={name: owner for name, owner in choices.owner_matches.items() if owner},
        config=choices.config,
        remedies=PREVIEW_REMEDIES,
    )
    return import_table(
        choices.source,
        table,
        options,
        actor=upload.person.acting(),
        reviews=choices.reviews,
        mapping=choices.mapping if choices.layout.columns else None,  # A guess is held to stricter checks.
        complete=choices.complete,
        id_prefix=choices.id_prefix,
        dry_run=dry_run,
        progress=progress,
    )


def confirm(upload: Upload, choices: ImportChoices) -> None:
    """Leave the upload for a worker. A second confirmation changes nothing."""
    Upload.objects.filter(pk=upload.pk, state=UploadState.PREVIEW).update(
        state=UploadState.CONFIRMED,
        at=timezone.now(),
        source_name=choices.source,
        choices=msgspec.to_builtins(choices),
        log_length=head().length,
        attempts=0,
        error="",
    )


def load_choices(upload: Upload) -> ImportChoices:
    return msgspec.convert(upload.choices, ImportChoices)


def discard(upload: Upload) -> bool:
    """Returns False if a worker has already begun to import it."""
    is_untouched = Q(state=UploadState.PREVIEW) | Q(state=UploadState.CONFIRMED, attempts=0)
    with transaction.atomic():
        untouched = Upload.objects.select_for_update().filter(is_untouched, pk=upload.pk).first()
        if untouched is not None:
            untouched.delete()
    return untouched is not None


def delete_abandoned(now: datetime) -> None:
    """One that is confirmed waits for a worker however long that takes."""
    Upload.objects.filter(at__lt=now - LIFETIME).exclude(state=UploadState.CONFIRMED).delete()
