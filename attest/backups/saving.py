"""Writes a backup from one snapshot of the database.

The database may be from an earlier version, which today's models do not fit. So the models are built from the
migrations that it has applied, and that version can restore the backup too.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec
from django.db import connection
from django.db.models import Model
from django.utils import timezone

from attest.backups.manifest import FORMAT, Manifest, Table, member_name
from attest.core import bulk, schema
from attest.core.errors import TooLarge
from attest.history.proofs.archives import MANIFEST, MAX_LINE, stream_zip
from attest.installation.shared_settings import SECRET_KEY, secret_key_id

BATCH_ROWS = 1_000

# Short-lived, or worked out again when needed. A model that is renamed stays here under each released name.
LEFT_OUT = {
    "accounts.Attempts",
    "accounts.GroupOverage",
    "accounts.SignInLink",
    "background.Heartbeat",
    "documents.Passages",
    "history.Tile",
    "sessions.Session",
    "sources.Memory",
    "sources.Piece",
    "sources.SyncState",
    "sources.Upload",
    "sources.UploadChunk",
    "triage.CachedSurvey",
    "triage.KeptSurvey",
}

# Neither makes a writer wait, as Django's transactions on SQLite would. PostgreSQL's snapshots do not outlast a
# change of schema, so there the lock makes a backup and an upgrade take turns.
BEGIN_SNAPSHOT = {
    "sqlite": ["BEGIN DEFERRED"],
    "postgresql": [
        "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
        "LOCK TABLE django_migrations IN ACCESS SHARE MODE",
    ],
}


@dataclass(frozen=True)
class Snapshot:
    migrations: set[schema.MigrationKey]
    tables: dict[str, type[Model]]


@contextmanager
def open_snapshot() -> Iterator[Snapshot]:
    """Until it is closed, every query sees the database as of one moment."""
    with connection.cursor() as cursor:
        try:
            for statement in BEGIN_SNAPSHOT[connection.vendor]:
                cursor.execute(statement)

            # A later version may have upgraded the database while this waited.
            schema.check_version()
            migrations = schema.list_applied_migrations()
            yield Snapshot(migrations, schema.load_tables(migrations))
        finally:
            cursor.execute("ROLLBACK")


def stream_backup(snapshot: Snapshot) -> Iterator[bytes]:
    return stream_zip(_stream_members(snapshot))


def _stream_members(snapshot: Snapshot) -> Iterator[tuple[str, Iterable[bytes]]]:
    manifest = Manifest(
        format=FORMAT.format,
        version=FORMAT.version,
        created_at=timezone.now(),
        secret_key_id=_find_secret_key_id(snapshot),
        migrations=sorted(snapshot.migrations),
        tables={},
    )

    for table_name, model in snapshot.tables.items():
        if model._meta.label in LEFT_OUT:
            continue
        table = Table(columns=[field.attname for field in model._meta.local_concrete_fields])
        manifest.tables[member_name(table_name)] = table
        yield member_name(table_name), _stream_rows(model, table)

    # Last, as the rows are counted while they are written.
    yield MANIFEST, [msgspec.json.encode(manifest)]


def _find_secret_key_id(snapshot: Snapshot) -> str:
    """That of the installation's key, which a backup job need not have."""
    model = snapshot.tables.get("installation_sharedsetting")
    remembered = model._base_manager.filter(name=SECRET_KEY).values_list("value", flat=True).first() if model else None
    return remembered or secret_key_id()


def _stream_rows(model: type[Model], table: Table) -> Iterator[bytes]:
    """Yields the rows as JSON Lines, and counts them in `table`."""
    encoder = msgspec.json.Encoder()
    rows = model._base_manager.order_by("pk").values_list(*table.columns).iterator(BATCH_ROWS)

    for batch in bulk.batches(rows, BATCH_ROWS):
        lines = encoder.encode_lines(batch)
        if _has_overlong_line(lines):
            raise TooLarge(
                f"A row of {model._meta.db_table} is over {MAX_LINE >> 20} MiB, which no restore would take."
            )
        table.rows += len(batch)
        yield lines


def _has_overlong_line(lines: bytes) -> bool:
    if len(lines) <= MAX_LINE:
        return False
    return any(len(line) > MAX_LINE for line in lines.splitlines(keepends=True))
