"""Loads a backup: builds the schema that it was made with, fills it, and upgrades it. All in one transaction."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from django.apps import apps
from django.core.exceptions import ValidationError
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Field, Model
from django.utils import timezone

from attest.backups.contents import holds_data
from attest.backups.manifest import FORMAT, Manifest, Table, member_name
from attest.core import bulk, schema
from attest.core.errors import Conflict, Refused
from attest.documents.actions.policy import update_due_dates
from attest.history.log import lock_register
from attest.history.models import Commit, Counter
from attest.history.proofs import archives
from attest.history.proofs.archives import MANIFEST, Archive
from attest.installation import shared_settings
from attest.installation.models import SharedSetting

BATCH_BYTES = 2 << 20

TEXT = str | None
SCALAR = str | int | float | bool | None
JSON_TYPES = {"CharField": TEXT, "TextField": TEXT, "JSONField": msgspec.Raw}

# What a row that does not fit its table may raise.
BAD_ROW_ERRORS = (
    DataError,
    IntegrityError,
    ValidationError,
    msgspec.DecodeError,
    TypeError,
    ValueError,
    OverflowError,
)


@dataclass(frozen=True)
class Restored:
    manifest: Manifest
    forgotten_settings: list[SharedSetting]


def restore(path: Path) -> Restored:
    with archives.open_archive(path) as archive:
        manifest = archive.manifest(FORMAT, Manifest)
        archive.expect([MANIFEST, *manifest.tables])

        with schema.changing_schema():
            _check_database_is_empty()
            tables = _rebuild_schema(set(manifest.migrations))
            _fill_tables(tables, archive, manifest)
            schema.migrate()
            _skip_used_revisions()
            forgotten_settings = _forget_differing_settings()

    return Restored(manifest, forgotten_settings)


def _forget_differing_settings() -> list[SharedSetting]:
    """The admin may go on with this shell's settings or with the old ones, so the next server decides."""
    differing = shared_settings.find_differing(SharedSetting.objects.order_by("name"))
    SharedSetting.objects.filter(name__in=[setting.name for setting in differing]).delete()
    if not SharedSetting.objects.filter(name=shared_settings.TIME_ZONE).exists():
        update_due_dates()
    return differing


def _check_database_is_empty() -> None:
    lock_register()
    if holds_data(schema.list_tables(apps)):
        raise Conflict("This database already holds data. Restore into a new one; nothing was changed.")


def _rebuild_schema(migrations: set[schema.MigrationKey]) -> dict[str, type[Model]]:
    """Replaces the tables by those that these migrations make, and returns their models."""
    _check_migrations(migrations)

    with connection.schema_editor() as editor:
        for table_name in [MigrationRecorder.Migration._meta.db_table, *schema.list_tables(apps)]:
            editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table_name)})

    schema.create_tables(migrations)
    return schema.load_tables(migrations)


def _check_migrations(migrations: set[schema.MigrationKey]) -> None:
    unknown = migrations - schema.list_known_migrations()
    if unknown:
        app_label, name = min(unknown)
        raise Refused(f"This backup was made by a later Attest, with the migration {app_label}.{name}. Upgrade first.")

    graph = MigrationLoader(None).graph
    for migration in migrations:
        if not migrations.issuperset(graph.forwards_plan(migration)):
            raise Refused("The backup is damaged: its list of migrations has gaps.")


def _fill_tables(tables: dict[str, type[Model]], archive: Archive, manifest: Manifest) -> None:
    models = {member_name(table_name): model for table_name, model in tables.items()}
    unknown = manifest.tables.keys() - models.keys()
    if unknown:
        raise Refused(f"The backup is damaged: its schema has no table for {min(unknown)!r}.")

    for member, table in manifest.tables.items():
        try:
            _fill_table(models[member], table, archive.lines(member))
        except BAD_ROW_ERRORS as error:
            raise _damaged(member, error) from None

    try:
        connection.check_constraints()
    except BAD_ROW_ERRORS as error:
        raise _damaged("a reference between tables", error) from None

    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)


def _damaged(place: str, error: Exception) -> Refused:
    return Refused(f"The backup is damaged, so nothing was restored. In {place}: {str(error)[:300]}")


def _fill_table(model: type[Model], table: Table, lines: Iterator[bytes]) -> None:
    fields_by_name = {field.attname: field for field in model._meta.local_concrete_fields}
    if sorted(table.columns) != sorted(fields_by_name):
        raise ValueError("the columns are not those of the schema")

    fields = [fields_by_name[name] for name in table.columns]
    columns = [str(field.column) for field in fields]
    parser = RowParser(fields)

    count = 0
    for batch in _split_into_batches(lines):
        bulk.insert(model, columns, [parser.parse(line) for line in batch])
        count += len(batch)

    if count != table.rows:
        raise ValueError(f"it has {count:,} rows, not {table.rows:,}")


def _split_into_batches(lines: Iterator[bytes]) -> Iterator[list[bytes]]:
    batch = []
    size = 0
    for line in lines:
        batch.append(line)
        size += len(line)
        if size > BATCH_BYTES:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch


class RowParser:
    """Turns a backup's line into values for this database. Text goes in as it is, and JSON as its text."""

    def __init__(self, fields: list[Field]) -> None:
        types = tuple(JSON_TYPES.get(field.get_internal_type(), SCALAR) for field in fields)
        self.decoder = msgspec.json.Decoder(tuple[types])  # type: ignore[valid-type]
        self.fields_to_convert = {index: field for index, field in enumerate(fields) if types[index] is not TEXT}
        self.database = transaction.get_connection()

    def parse(self, line: bytes) -> list[Any]:
        values = list(self.decoder.decode(line))
        for index, field in self.fields_to_convert.items():
            values[index] = self._convert(field, values[index])
        return values

    def _convert(self, field: Field, value: Any) -> Any:
        if not isinstance(value, msgspec.Raw):
            return field.get_db_prep_save(field.to_python(value), self.database)

        text = bytes(value).decode()
        if text == "null" and field.null:
            return None
        return text


def _skip_used_revisions() -> None:
    """Readers may hold revisions that were made after the backup, so none of those numbers may come again."""
    now = timezone.now()
    unix_milliseconds = int(now.timestamp() * 1000)

    counter, _ = Counter.objects.get_or_create(pk=1)
    counter.revision = max(counter.revision + 1, unix_milliseconds)
    counter.save()
    Commit.objects.create(revision=counter.revision, at=now)
