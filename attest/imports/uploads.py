"""Keeps an uploaded table in the database while an admin looks at what it would change, then imports it."""

from datetime import datetime, timedelta
from pathlib import Path
from tempfile import NamedTemporaryFile

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from msgspec import Struct

from attest.accounts.models import Person
from attest.imports import owners, runs
from attest.imports.models import Upload
from attest.imports.readers.columns import ColumnMapping
from attest.imports.readers.dates import DateOrder
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.table_files import read_table
from attest.imports.readers.tables import Table
from attest.imports.summary import Summary
from attest.imports.table_imports import import_table

CHUNK_BYTES = 1024 * 1024
LIFETIME = timedelta(days=1)


class ImportChoices(Struct, frozen=True, kw_only=True):
    source: str
    reviews: bool
    complete: bool
    date_order: DateOrder | None
    mapping: ColumnMapping
    owner_matches: dict[str, str]  # An empty owner turns down the one that was suggested for the name.


def store(file: UploadedFile, person: Person) -> Upload:
    """Save a file. Each chunk is a write of its own, so that a large file holds up nobody's review."""
    upload = Upload.objects.create(person=person, name=str(file.name))
    for chunk in file.chunks(CHUNK_BYTES):
        upload.chunks.create(data=chunk)
    return upload


def load_table(upload: Upload, encoding: str | None) -> Table:
    chunks = upload.chunks.order_by("pk").values_list("data", flat=True)
    with NamedTemporaryFile(prefix="attest-upload-") as file:
        file.writelines(chunks.iterator(chunk_size=8))
        file.flush()
        return read_table(Path(file.name), upload.name, encoding)


def preview(upload: Upload, table: Table, choices: ImportChoices) -> Summary:
    """Work out what importing the table would change, and change nothing."""
    return _import(upload, table, choices, dry_run=True)


def confirm(upload: Upload, table: Table, choices: ImportChoices) -> Summary:
    """Import the table, remember the owners that were chosen, and delete the upload."""
    summary = _import(upload, table, choices, dry_run=False)
    owners.save_matches(choices.owner_matches)
    runs.record_run(choices.source, upload.person.acting(), summary)
    upload.delete()
    return summary


def delete_abandoned(now: datetime) -> None:
    Upload.objects.filter(at__lt=now - LIFETIME).delete()


def _import(upload: Upload, table: Table, choices: ImportChoices, dry_run: bool) -> Summary:
    matched_owners = {name: owner for name, owner in choices.owner_matches.items() if owner}
    options = ReadOptions(zone=settings.ZONE, date_order=choices.date_order, owners=matched_owners)
    return import_table(
        choices.source,
        table,
        options,
        actor=upload.person.acting(),
        reviews=choices.reviews,
        mapping=choices.mapping,
        complete=choices.complete,
        dry_run=dry_run,
    )
