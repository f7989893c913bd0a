"""Tells which version a database's schema is from, and changes it within one transaction."""

import enum
import functools
import logging
import pkgutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.apps.registry import Apps
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model
from filelock import FileLock

from attest.core.errors import Refused

MigrationKey = tuple[str, str]  # Django's own: the app's label and the migration's name

# Every version of Attest must take the same lock, so this number never changes.
POSTGRESQL_LOCK = 0x617474657374

progress = logging.getLogger("attest.upgrade")


class State(enum.Enum):
    EMPTY = enum.auto()
    OLDER = enum.auto()
    CURRENT = enum.auto()


class LaterVersion(Refused):
    status = 503


def check_version() -> State:
    """Compares the database's migrations with this version's. Refuses a database from a later version."""
    applied = list_applied_migrations()
    known = list_known_migrations()

    unknown = applied - known
    if unknown:
        app_label, name = min(unknown)
        raise LaterVersion(
            f"This database belongs to a later Attest, with the migration {app_label}.{name}. "
            "Upgrade Attest; nothing was changed."
        )

    if not applied:
        return State.EMPTY
    if applied == known:
        return State.CURRENT
    return State.OLDER


def check_not_upgraded() -> None:
    """As `check_version`, in one quick query, for a process that found the database current when it started."""
    if MigrationRecorder.Migration.objects.count() != len(list_known_migrations()):
        check_version()


def list_applied_migrations() -> set[MigrationKey]:
    return set(MigrationRecorder(connection).applied_migrations())


@functools.cache
def list_known_migrations() -> frozenset[MigrationKey]:
    """Goes by the files' names. Loading them, as Django does, would take each command 15 ms in place of 5."""
    known = set()
    for app in apps.get_app_configs():
        for module in pkgutil.iter_modules([Path(app.path, "migrations")]):
            known.add((app.label, module.name))
    return frozenset(known)


def load_tables(migrations: Collection[MigrationKey]) -> dict[str, type[Model]]:
    """The models as these migrations leave them, by the names of their tables."""
    state = MigrationLoader(None).project_state(list(migrations))
    return list_tables(state.apps)


def list_tables(registry: Apps) -> dict[str, type[Model]]:
    """Each model that has a table of its own, by the name of that table."""
    tables = {}
    for model in registry.get_models(include_auto_created=True):
        if model._meta.managed and not model._meta.proxy:
            tables[model._meta.db_table] = model
    return tables


@contextmanager
def changing_schema() -> Iterator[None]:
    """One transaction that may hold migrations. Processes take turns, as several may start at once."""
    if connection.vendor == "sqlite":
        lock = FileLock(f"{connection.settings_dict['NAME']}.lock")
        # SQLite rebuilds a table only with foreign keys off, and ignores that switch inside a transaction.
        # Each migration checks them when it ends.
        with lock, connection.constraint_checks_disabled(), transaction.atomic():
            yield
    else:
        with transaction.atomic():
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [POSTGRESQL_LOCK])
            yield


def create_tables(migrations: Collection[MigrationKey]) -> None:
    """Applies these migrations to an empty database, in silence. Call it inside `changing_schema`."""
    with _send_progress_to(logging.NullHandler()):
        _apply(migrations)


def migrate() -> None:
    """Applies every migration that is missing, and shows their progress. Call it inside `changing_schema`."""
    with showing_progress():
        _apply(list_known_migrations())


@contextmanager
def showing_progress() -> Iterator[None]:
    """Writes the progress log to standard error as plain lines."""
    with _send_progress_to(logging.StreamHandler()):
        yield


@contextmanager
def _send_progress_to(handler: logging.Handler) -> Iterator[None]:
    handlers = progress.handlers
    propagate = progress.propagate
    progress.handlers = [handler]
    progress.propagate = False
    try:
        yield
    finally:
        progress.handlers = handlers
        progress.propagate = propagate


def _apply(migrations: Collection[MigrationKey]) -> None:
    executor = MigrationExecutor(connection, _after_step)
    targets = executor.loader.graph.leaf_nodes()

    plan = []
    for migration, backwards in executor.migration_plan(targets):
        if (migration.app_label, migration.name) in migrations:
            plan.append((migration, backwards))

    executor.migrate(targets, plan)


def _after_step(action: str, *details: object) -> None:
    # PostgreSQL alters no table whose rows await a deferred check, and no commit comes between these migrations.
    if action == "apply_success" and connection.vendor == "postgresql":
        connection.check_constraints()
