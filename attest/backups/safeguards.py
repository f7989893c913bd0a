"""Stops a backup of the wrong database, which is what a job makes when it runs without the server's settings."""

from collections import deque
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path

import msgspec
from django.conf import settings
from django.db.models import Max, Model

from attest.backups.contents import holds_data
from attest.backups.manifest import FORMAT, Manifest, member_name
from attest.core import data_folder, schema
from attest.core.errors import Refused
from attest.history.proofs.archives import MANIFEST, Archive, Format, open_archive

# Where each version notes that its background tasks have run: the table and the column.
SIGNS_OF_LIFE = {"reminders_sweep": "at", "background_heartbeat": "started_at"}


class Event(msgspec.Struct):
    """Its body holds a random salt, so only a copy of the same history has an equal one."""

    position: int
    body: str


class Counter(msgspec.Struct):
    revision: int


@dataclass(frozen=True)
class SavedState:
    """How far the database had come that a backup was made of."""

    first_event: Event | None
    last_event: Event | None
    revision: int


def check_database_exists() -> None:
    """Call it before the database is set up, so that the job is refused on every night, and not only on the first."""
    if settings.DATABASE_URL_IS_SET or schema.check_version() is not schema.State.EMPTY:
        return
    raise Refused(
        f"ATTEST_DATABASE_URL is not set and {settings.DATA_DIR} holds no database, so there is nothing to back up. "
        f"{data_folder.WHICH_DATABASE} To save an empty database on purpose, add --force."
    )


def check_not_abandoned(tables: dict[str, type[Model]]) -> None:
    """The data folder's SQLite is left behind if PostgreSQL has been used from there since SQLite was last served."""
    if settings.DATABASE_URL_IS_SET:
        return
    moved_at = data_folder.postgresql_used_at(settings.DATA_DIR)
    if moved_at is None or any(served_at > moved_at for served_at in _list_signs_of_life(tables)):
        return
    raise Refused(
        f"ATTEST_DATABASE_URL is not set, so this would save the SQLite database in {settings.DATA_DIR}. "
        "Attest has run on PostgreSQL since that was last served. Give this job the server's settings. "
        "To save the SQLite database on purpose, add --force."
    )


def check_may_replace(file: Path, tables: dict[str, type[Model]]) -> None:
    """A backup is replaced only by one that holds all of its history."""
    if not file.is_file() or file.stat().st_size == 0:
        return
    reason = _find_reason_to_keep(file, tables)
    if reason:
        raise Refused(
            f"{reason}, so {file} was not replaced. {data_folder.WHICH_DATABASE} "
            "If they are, choose another file, or add --force to replace this one."
        )


def _list_signs_of_life(tables: dict[str, type[Model]]) -> list[datetime]:
    moments = []
    for table_name, column in SIGNS_OF_LIFE.items():
        if table_name in tables:
            moments.append(tables[table_name]._base_manager.aggregate(latest=Max(column))["latest"])
    return [moment for moment in moments if moment]


def _find_reason_to_keep(file: Path, tables: dict[str, type[Model]]) -> str:
    if not holds_data(tables):
        return "The database is empty"

    try:
        with open_archive(file) as archive:
            found = msgspec.json.decode(archive.read(MANIFEST), type=Format)
            if found.format == FORMAT.format and found.version > FORMAT.version:
                return "The backup that is there was made by a later Attest"
            saved = _read_state(archive)
    except (Refused, LookupError, ValueError):
        return ""  # It is no backup, or so damaged that no restore would take it.

    if not _holds_event(tables, saved.first_event):
        return "The backup that is there is of another installation"
    has_revision = saved.revision == 0 or tables["history_counter"]._base_manager.filter(revision__gte=saved.revision)
    if not has_revision or not _holds_event(tables, saved.last_event):
        return "The backup that is there holds changes that this database lacks"
    return ""


def _holds_event(tables: dict[str, type[Model]], event: Event | None) -> bool:
    if event is None:
        return True
    return tables["history_event"]._base_manager.filter(position=event.position, body=event.body).exists()


def _read_state(archive: Archive) -> SavedState:
    """From the rows themselves, which the backups of every version hold."""
    manifest = archive.manifest(FORMAT, Manifest)
    events = [msgspec.convert(row, Event) for row in _read_outer_rows(archive, manifest, "history_event")]
    counters = [msgspec.convert(row, Counter) for row in _read_outer_rows(archive, manifest, "history_counter")]
    return SavedState(
        first_event=events[0] if events else None,
        last_event=events[-1] if events else None,
        revision=counters[0].revision if counters else 0,
    )


def _read_outer_rows(archive: Archive, manifest: Manifest, table_name: str) -> list[dict[str, object]]:
    """The table's first and last row, as far as it has them."""
    member = member_name(table_name)
    columns = manifest.tables[member].columns
    lines = archive.lines(member)
    outer_lines = [*islice(lines, 1), *deque(lines, maxlen=1)]
    return [dict(zip(columns, msgspec.json.decode(line, type=list), strict=True)) for line in outer_lines]
