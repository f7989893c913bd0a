"""What to tell someone whose request met a database that is away or a disk that is full."""

from django.db import InterfaceError, OperationalError

OUTAGES = (OperationalError, InterfaceError)


def describe(error: Exception) -> str:
    message = str(error)
    if "disk is full" in message or "No space left" in message:
        return "The database's disk is full, so this was not saved. Free some space and try again."
    return "The database cannot be reached or is busy. Try again in a moment."
