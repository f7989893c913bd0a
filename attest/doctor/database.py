"""Whether the database can be read and written, and is of this version."""

import shutil
from pathlib import Path

from django.db import DatabaseError, connection, transaction
from django.template.defaultfilters import filesizeformat

from attest.core import schema
from attest.core.data_folder import WHICH_DATABASE
from attest.doctor.findings import Finding, failed, ok, warning
from attest.history.log import lock_register

MIN_FREE_BYTES = 256 * 1024 * 1024


def check_reading() -> Finding | None:
    """Returns what keeps every other check from using the database, if anything does."""
    try:
        state = schema.check_version()
    except schema.LaterVersion as error:
        return failed(str(error))
    except DatabaseError as error:
        return failed(f"{_describe()} cannot be read: {_first_line(error)}. Check that it runs, and its address.")

    if state is schema.State.EMPTY:
        return failed(f"{_describe()} is empty. {WHICH_DATABASE} If so, run `attest migrate`.")
    if state is schema.State.OLDER:
        return failed(f"{_describe()} is from an earlier Attest. Run `attest backup FILE` and then `attest migrate`.")
    return None


def check_writing() -> Finding:
    try:
        with transaction.atomic():
            lock_register().save()
            transaction.set_rollback(True)
    except DatabaseError as error:
        return failed(
            f"{_describe()} can be read, but not written: {_first_line(error)}. "
            "Look for a suspended `attest` command, a full disk or a missing permission."
        )

    if connection.vendor == "sqlite":
        free_bytes = shutil.disk_usage(Path(connection.settings_dict["NAME"]).parent).free
        if free_bytes < MIN_FREE_BYTES:
            return warning(f"{_describe()} has only {filesizeformat(free_bytes)} left on its disk. Free some space.")
    return ok(f"{_describe()} can be read and written.")


def _describe() -> str:
    name = connection.settings_dict["NAME"]
    if connection.vendor == "sqlite":
        return f"The SQLite database {name}"
    return f"The PostgreSQL database “{name}” on {connection.settings_dict['HOST'] or 'this machine'}"


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(".")
