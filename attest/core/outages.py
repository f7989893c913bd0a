"""A database that is away, busy or full: how long a request waits for it, and what to tell whoever met it."""

import math
import time
from typing import NamedTuple

from django.db import InterfaceError, OperationalError, connection

from attest.core import suspension

OUTAGES = (OperationalError, InterfaceError)

# How long a request waits for another process's lock, and for a PostgreSQL server that answers nothing.
LOCK_WAIT_SECONDS = 5
PATIENCE_SECONDS = 3

# PostgreSQL gives no error code for a connection that it refuses.
OUT_OF_CONNECTIONS = ("too many connections", "too many clients", "remaining connection slots")


class Outage(NamedTuple):
    at: float
    description: str


# The last one that a request to this process met.
latest = Outage(-math.inf, "")


def limit_waits() -> None:
    """For a thread that someone is waiting on, before its first query. Commands and tasks wait much longer."""
    options = dict(connection.settings_dict["OPTIONS"])
    if connection.vendor == "sqlite":
        options["timeout"] = LOCK_WAIT_SECONDS
    else:
        options["options"] = f"-c lock_timeout={LOCK_WAIT_SECONDS}s {options['options']}"
    connection.settings_dict = connection.settings_dict | {"OPTIONS": options}
    limit_patience()


def limit_patience() -> None:
    """As `limit_waits`, for a thread that may wait for a lock but must soon notice a frozen server."""
    connection.settings_dict = connection.settings_dict | {"PATIENCE_SECONDS": PATIENCE_SECONDS}


def note(error: BaseException) -> None:
    global latest
    latest = Outage(time.monotonic(), describe(error))


def is_out_of_connections(error: BaseException) -> bool:
    return any(words in str(error) for words in OUT_OF_CONNECTIONS)


def describe_for_command(error: BaseException) -> str:
    if suspension.was_just_resumed():
        return (
            "This command was suspended, and lost its database session so that others could write. "
            "What it had finished is saved. Run it again to do the rest."
        )
    return f"{describe(error)} ({error})"


def describe(error: BaseException) -> str:
    """Never says that nothing was saved: the answer to a commit can be lost, and a request may make several."""
    message = str(error)
    if "disk is full" in message or "No space left" in message:
        return "The database's disk is full. Free some space and try again."
    if is_out_of_connections(error):
        return (
            "The database allows no more connections. Try again in a moment. "
            "If this goes on, raise PostgreSQL's max_connections or the role's connection limit."
        )
    if "database is locked" in message or "lock timeout" in message:
        return (
            "The database is locked by another process, such as an import or an upgrade. Try again in a moment. "
            "If that process has been suspended, resume it or end it."
        )
    return "The database cannot be reached or is busy. Try again in a moment."
