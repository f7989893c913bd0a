"""Sets up an empty database and upgrades an older one. docs/reference/upgrading.md gives the rules."""

import hashlib
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import click
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from attest.core import schema
from attest.core.errors import Refused
from attest.core.schema import State, progress


@click.command()
def migrate() -> None:
    """Upgrade the database to this version of Attest, or set up an empty one. If it fails, nothing is changed."""
    if schema.check_version() is State.CURRENT:
        click.echo("The database is up to date.")
        return

    upgrade_database()
    click.echo("The database is ready.")


def prepare_for_command() -> None:
    """Upgrades SQLite, of which it can keep a copy. Others may share PostgreSQL, so its operator picks the moment."""
    state = schema.check_version()
    if state is State.OLDER and connection.vendor != "sqlite":
        raise Refused(
            "This database is from an earlier Attest. Save it with `attest backup FILE`, stop the earlier "
            "version's processes, and run `attest migrate`."
        )
    if state is not State.CURRENT:
        upgrade_database()


def set_up_if_empty() -> None:
    """Leaves an older database as it is."""
    if schema.check_version() is State.EMPTY:
        upgrade_database()


def upgrade_database() -> None:
    """Applies all missing migrations in one transaction, so that a failure or a kill leaves the database whole."""
    if schema.check_version() is State.CURRENT:
        return

    with schema.showing_progress():
        with schema.changing_schema():
            # Another process may have done the work while this one waited for the lock.
            state = schema.check_version()
            if state is State.EMPTY:
                schema.create_tables(schema.list_known_migrations())
            elif state is State.OLDER:
                _upgrade_older_database()

        if state is State.OLDER:
            progress.info("The upgrade is complete.")

    # SQLite gives its write-ahead log's space back when the last connection closes.
    connection.close()


def _upgrade_older_database() -> None:
    progress.info("Upgrading the database. If this is interrupted, it stays as it was.")

    if connection.vendor == "sqlite":
        copy = _copy_sqlite(Path(connection.settings_dict["NAME"]))
        progress.info("A copy of it is at %s. Delete that once you are content with the upgrade.", copy)
    else:
        _lock_tables()

    schema.migrate()


def _lock_tables() -> None:
    """Otherwise a process that still runs could write to a table that a migration has already read."""
    tables = schema.load_tables(schema.list_applied_migrations())
    # A backup locks the first of these before any other, so that one waits for the other.
    names = [MigrationRecorder.Migration._meta.db_table, *tables]
    quoted_names = ", ".join(connection.ops.quote_name(name) for name in names)
    with connection.cursor() as cursor:
        cursor.execute(f"LOCK TABLE {quoted_names}")


def _copy_sqlite(database: Path) -> Path:
    """Copies the database to a file beside it, and returns that file. The caller's transaction keeps writers out.

    The copy gets its name only once it is whole. That name holds a hash of its content, so another attempt replaces
    no copy by a different one, and a server that is restarted again and again does not fill the disk.
    """
    partial = database.with_name(f"{database.name}.partial")
    partial.unlink(missing_ok=True)
    partial.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(database)) as source, closing(sqlite3.connect(partial)) as target:
            target.execute("PRAGMA journal_mode = OFF")
            source.backup(target)

        with partial.open("r+b") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            os.fsync(file.fileno())

        return partial.replace(database.with_name(f"{database.name}.before-upgrade-{digest[:12]}"))
    except (sqlite3.Error, OSError) as error:
        raise Refused(f"The database was not upgraded, as it could not be copied to {partial}: {error}.") from None
    finally:
        partial.unlink(missing_ok=True)
