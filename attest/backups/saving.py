"""A backup: every table as JSON Lines in a zip, read from one snapshot of the database."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import islice

import msgspec
from django.apps import apps
from django.apps.registry import Apps
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model
from django.utils import timezone
from django.utils.crypto import salted_hmac

from attest.accounts.models import Person
from attest.core.errors import TooLarge
from attest.history.log import head
from attest.history.models import LogEntry
from attest.history.proofs.archives import MANIFEST, MAX_LINE, Format, zipped

FORMAT = Format(format="attest-backup", version=1)
BATCH = 1_000
# Short-lived, or worked out again when needed.
LEFT_OUT = {
    *("sessions.Session", "accounts.SignInLink", "accounts.Attempts", "sources.Upload", "sources.Piece"),
    *("history.Tile", "sources.Memory", "triage.KeptSurvey"),
}
# Neither makes a writer wait, as Django's transactions on SQLite would.
BEGIN = {"sqlite": "BEGIN DEFERRED", "postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"}


class Table(msgspec.Struct):
    columns: list[str]
    rows: int = 0


class Manifest(Format, frozen=True, kw_only=True):
    """`tables` is keyed by member name. `migrations` gives the schema that the rows fit."""

    created_at: datetime
    secret_key_id: str
    migrations: list[tuple[str, str]]
    tables: dict[str, Table]


def snapshot() -> Iterator[bytes]:
    with _one_moment():
        yield from zipped(_members())


def holds_data() -> bool:
    """Exports of an empty register do not count: they are how one looks whether it is empty."""
    return head().revision > 0 or Person.objects.exists() or LogEntry.objects.exclude(kind="export").exists()


def models(registry: Apps) -> dict[str, type[Model]]:
    """Each model with a table of its own, by the name of its member in a backup."""
    every = registry.get_models(include_auto_created=True)
    return {f"{model._meta.db_table}.jsonl": model for model in every if model._meta.managed and not model._meta.proxy}


def secret_key_id() -> str:
    return salted_hmac("attest.backup", "", algorithm="sha256").hexdigest()[:8]


def _members() -> Iterator[tuple[str, Iterable[bytes]]]:
    manifest = Manifest(
        **msgspec.structs.asdict(FORMAT),
        created_at=timezone.now(),
        secret_key_id=secret_key_id(),
        migrations=sorted(MigrationRecorder(connection).applied_migrations()),
        tables={},
    )
    for name, model in models(apps).items():
        if model._meta.label not in LEFT_OUT:
            manifest.tables[name] = Table([field.attname for field in model._meta.local_concrete_fields])
            yield name, _lines(model, manifest.tables[name])
    yield MANIFEST, [msgspec.json.encode(manifest)]


def _lines(model: type[Model], table: Table) -> Iterator[bytes]:
    rows = model._base_manager.order_by("pk").values_list(*table.columns).iterator(BATCH)
    while batch := list(islice(rows, BATCH)):
        table.rows += len(batch)
        lines = msgspec.json.Encoder().encode_lines(batch)
        if len(lines) > MAX_LINE and max(map(len, lines.splitlines(keepends=True))) > MAX_LINE:
            raise TooLarge(
                f"A row of {model._meta.db_table} is over {MAX_LINE >> 20} MiB, which no restore would take."
            )
        yield lines


@contextmanager
def _one_moment() -> Iterator[None]:
    with connection.cursor() as cursor:
        cursor.execute(BEGIN[connection.vendor])
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")
