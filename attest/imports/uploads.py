"""A table from the browser: kept in the database while an admin looks at what it would change, then imported."""

from pathlib import Path
from tempfile import NamedTemporaryFile

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from msgspec import Struct

from attest.accounts.models import Person
from attest.imports import owners, runs
from attest.imports.models import Upload
from attest.imports.readers.dates import Order
from attest.imports.readers.tables import Table, read_table
from attest.imports.readers.values import Options
from attest.imports.records import Summary
from attest.imports.table_imports import import_table

PIECE = 1024 * 1024


class Choices(Struct, frozen=True, kw_only=True):
    """`columns` gives each field's column. An empty value in `owners` turns down a suggested match."""

    source: str
    reviews: bool
    complete: bool
    date_order: Order | None
    columns: dict[str, int]
    owners: dict[str, str]


def store(file: UploadedFile, person: Person) -> Upload:
    """Each piece is a write of its own, so that a large file holds up nobody's review."""
    upload = Upload.objects.create(person=person, name=str(file.name))
    for piece in file.chunks(PIECE):
        upload.pieces.create(data=piece)
    return upload


def read(upload: Upload, encoding: str) -> Table:
    with NamedTemporaryFile(prefix="attest-upload-") as file:
        file.writelines(upload.pieces.order_by("pk").values_list("data", flat=True).iterator(8))
        file.flush()
        return read_table(Path(file.name), upload.name, encoding or None)


def preview(upload: Upload, table: Table, choices: Choices) -> Summary:
    return _import(upload, table, choices, dry_run=True)


def confirm(upload: Upload, table: Table, choices: Choices) -> Summary:
    summary = _import(upload, table, choices, dry_run=False)
    owners.remember(choices.owners)
    runs.record(choices.source, upload.person.acting(), summary)
    upload.delete()
    return summary


def _import(upload: Upload, table: Table, choices: Choices, dry_run: bool) -> Summary:
    matched = {name: owner for name, owner in choices.owners.items() if owner}
    return import_table(
        choices.source,
        table,
        Options(zone=settings.ZONE, date_order=choices.date_order, owners=matched),
        actor=upload.person.acting(),
        reviews=choices.reviews,
        mapping=choices.columns,
        complete=choices.complete,
        dry_run=dry_run,
    )
