"""Starts Django for a command."""

import atexit
import gc

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import connection

from attest.core import data_folder
from attest.core.errors import Refused
from attest.core.upgrade import upgrade_database


def boot() -> None:
    """Starts Django and upgrades the database."""
    start_django()
    upgrade_database()
    if connection.vendor == "postgresql":
        data_folder.note_postgresql_in_use(settings.DATA_DIR)


def start_django() -> None:
    """Loads the settings and the apps. Touches no database."""
    # What is imported lives as long as the process, so the collector need not search it, now or at exit.
    # That saves a short command a quarter of its time: 350 ms in place of 470.
    gc.disable()
    atexit.register(gc.freeze)
    try:
        django.setup()
    except ImproperlyConfigured as error:
        raise Refused(str(error)) from None
    finally:
        gc.freeze()
        gc.enable()
