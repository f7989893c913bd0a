"""Loads a backup: builds the schema that it was made with, fills it, and migrates on. All in one transaction."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec
from django.apps import apps
from django.core.exceptions import ValidationError
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Field, Model
from django.utils import timezone

from attest.backups import saving
from attest.backups.saving import Manifest, Table
from attest.core import bulk
from attest.core.errors import Conflict, Refused
from attest.history.models import Commit, Counter
from attest.history.proofs import archives
from attest.history.proofs.archives import MANIFEST, Archive

BATCH_BYTES = 2 << 20
TEXT, SCALAR = str | None, str | int | float | bool | None
KINDS = {"CharField": TEXT, "TextField": TEXT, "JSONField": msgspec.Raw}
MISFITS = (DataError, IntegrityError, ValidationError, msgspec.DecodeError, TypeError, ValueError, OverflowError)


def restore(path: Path) -> Manifest:
    with archives.opened(path) as archive:
        manifest = archive.manifest(saving.FORMAT, Manifest)
        archive.expect([MANIFEST, *manifest.tables])
        # SQLite changes its schema inside a transaction only with these checks off. They are run below.
        with connection.constraint_checks_disabled(), transaction.atomic():
            Counter.objects.select_for_update().get_or_create(pk=1)
            if saving.holds_data():
                raise Conflict("This database already holds data. Restore into a new one; nothing was changed.")
            _fill(_schema_as_of(manifest), archive, manifest)
            _migrate_on()
            _skip_used_revisions()
    return manifest


def _schema_as_of(manifest: Manifest) -> dict[str, type[Model]]:
    executor, applied = MigrationExecutor(connection), set(manifest.migrations)
    graph = executor.loader.graph
    if unknown := applied - graph.nodes.keys():
        app, name = min(unknown)
        raise Refused(f"This backup was made by a later Attest, with the migration {app}.{name}. Upgrade first.")
    if any(parent.key not in applied for key in applied for parent in graph.node_map[key].parents):
        raise Refused("The backup is damaged: its list of migrations has gaps.")
    with connection.schema_editor() as editor:
        for table in ["django_migrations", *(model._meta.db_table for model in saving.models(apps).values())]:
            editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table)})
    executor = MigrationExecutor(connection)
    every_step = executor.migration_plan(graph.leaf_nodes())
    plan = [(migration, False) for migration, _ in every_step if (migration.app_label, migration.name) in applied]
    return saving.models(executor.migrate([], plan).apps)


def _fill(models: dict[str, type[Model]], archive: Archive, manifest: Manifest) -> None:
    if unknown := manifest.tables.keys() - models.keys():
        raise Refused(f"The backup is damaged: its schema has no table for {min(unknown)!r}.")
    try:
        for name, table in manifest.tables.items():
            _load(models[name], table, archive.lines(name))
        name = "a reference between tables"
        connection.check_constraints()
    except MISFITS as error:
        raise Refused(f"The backup is damaged, so nothing was restored. In {name}: {str(error)[:300]}") from None
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)


def _load(model: type[Model], table: Table, lines: Iterator[bytes]) -> None:
    by_name = {field.attname: field for field in model._meta.local_concrete_fields}
    if sorted(table.columns) != sorted(by_name):
        raise ValueError("the columns are not those of the schema")
    fields = [by_name[column] for column in table.columns]
    columns, read = [str(field.column) for field in fields], _reader(fields)
    batch, size, count = [], 0, 0
    for line in lines:
        batch.append(read(line))
        size, count = size + len(line), count + 1
        if size > BATCH_BYTES:
            bulk.insert(model, columns, batch)
            batch, size = [], 0
    bulk.insert(model, columns, batch)
    if count != table.rows:
        raise ValueError(f"it has {count:,} rows, not {table.rows:,}")


def _reader(fields: list[Field]) -> Callable[[bytes], list[Any]]:
    """Turns a line into values for this database. Text goes in as it is, and JSON as its text."""
    kinds = tuple(KINDS.get(field.get_internal_type(), SCALAR) for field in fields)
    decode = msgspec.json.Decoder(tuple[kinds]).decode  # type: ignore[valid-type]
    others = [(index, field) for index, field in enumerate(fields) if kinds[index] is not TEXT]
    database = transaction.get_connection()

    def read(line: bytes) -> list[Any]:
        values = list(decode(line))
        for index, field in others:
            if isinstance(value := values[index], msgspec.Raw):
                values[index] = None if bytes(value) == b"null" and field.null else bytes(value).decode()
            else:
                values[index] = field.get_db_prep_save(field.to_python(value), database)
        return values

    return read


def _migrate_on() -> None:
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes())


def _skip_used_revisions() -> None:
    """Readers may hold revisions that were made after the backup, so none of those numbers may come again."""
    now = timezone.now()
    counter, _ = Counter.objects.get_or_create(pk=1)
    counter.revision = max(counter.revision + 1, int(now.timestamp() * 1000))
    counter.save()
    Commit.objects.create(revision=counter.revision, at=now)
