"""Starts Django for a command, and brings the database's schema up to date."""

import atexit
import gc

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from attest.core.errors import Refused

MIGRATION_LOCK = 0x617474657374


def boot(*, migrate: bool = True) -> None:
    # What is imported lives as long as the process, so the collector need not search it: now, later or at exit.
    gc.disable()
    atexit.register(gc.freeze)
    try:
        django.setup()
    except ImproperlyConfigured as error:
        raise Refused(str(error)) from None
    finally:
        gc.freeze()
        gc.enable()
    if migrate:
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            _migrate_alone()


def _migrate_alone() -> None:
    """Several processes may start on one new database at once."""
    if connection.vendor == "sqlite":
        from filelock import FileLock

        with FileLock(f"{settings.DATABASES['default']['NAME']}.lock"):
            call_command("migrate", verbosity=0, skip_checks=True)
    else:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
            call_command("migrate", verbosity=0, skip_checks=True)
            cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])
