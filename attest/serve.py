"""The long-running processes: `attest serve`, `attest worker` and `attest beat`."""

import ipaddress
import multiprocessing
import os
import shutil
import socket
import sysconfig
import tempfile
import threading
import time
from pathlib import Path

import click
from django.conf import settings
from django.db import close_old_connections
from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from attest.core import data_folder
from attest.core.errors import Refused
from attest.core.startup import boot

KEPT_IN_DEMO = ("ATTEST_BASE_URL", "ATTEST_TIME_ZONE")


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
@click.option("--workers", default=1, show_default=True, type=click.IntRange(1), help="Web worker processes.")
@click.option("--demo", is_flag=True, help="Serve invented documents from a throwaway folder.")
def serve(host: str, port: int, workers: int, demo: bool) -> None:
    """Serve the pages and the API. Without Redis, also run the background tasks."""
    address = _free_address(host, port)
    if demo:
        for name in [name for name in os.environ if name.startswith("ATTEST_") and name not in KEPT_IN_DEMO]:
            del os.environ[name]
        folder = click.get_current_context().with_resource(tempfile.TemporaryDirectory(prefix="attest-demo-"))
        os.environ.update(ATTEST_DATA_DIR=folder, ATTEST_DEMO="1")
    if not os.environ.get("ATTEST_BASE_URL"):
        shown = socket.gethostname() if ipaddress.ip_address(address).is_unspecified else host
        data_folder.remember_address(data_folder.location(), f"http://{f'[{shown}]' if ':' in shown else shown}:{port}")
    boot()
    click.echo(f"Attest is at {settings.BASE_URL}\n{_greeting()}")
    if not settings.REDIS_URL:
        _run_tasks_in_place()
    # A forked worker would inherit this process's threads' locks and its database connection.
    multiprocessing.set_start_method("spawn", force=True)
    Granian(
        "attest.wsgi:application",
        address=address,
        port=port,
        interface=Interfaces.WSGI,
        workers=workers,
        blocking_threads=1,  # Django has threads of its own: see factors/dispatch.py
        websockets=False,
        respawn_failed_workers=True,
        workers_kill_timeout=10,
        log_level=LogLevels.error,
    ).serve()


@click.command()
@click.option("--concurrency", default=2, show_default=True, type=click.IntRange(1), help="Tasks at a time.")
def worker(concurrency: int) -> None:
    """Run a Celery worker. Needs ATTEST_REDIS_URL."""
    _celery("worker", f"--concurrency={concurrency}", "--without-mingle", "--without-gossip")


@click.command()
def beat() -> None:
    """Run the Celery scheduler. Needs ATTEST_REDIS_URL. A second one does no harm."""
    _celery("beat")


def _greeting() -> str:
    from attest.accounts.auth.links import for_first_admin
    from attest.demo.seed import seed

    if settings.DEMO:
        return seed("attest" if shutil.which("attest") else str(Path(sysconfig.get_path("scripts"), "attest")))
    return f"There is no admin yet. Create one with this link:\n  {link}" if (link := for_first_admin()) else ""


def _celery(*arguments: str) -> None:
    boot()
    if not settings.REDIS_URL:
        raise Refused("Set ATTEST_REDIS_URL. Without Redis, `attest serve` runs the background tasks itself.")
    from attest.celery import app

    app.start(["--quiet", *arguments])


def _free_address(host: str, port: int) -> str:
    """Granian shares a port with whoever has it, so a second server would silently get half of the requests."""
    try:
        family, *_, where = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        socket.create_server(where, family=family).close()
    except OSError as error:
        raise Refused(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
    return str(where[0])


def _run_tasks_in_place() -> None:
    from attest.celery import app

    def repeat(task: str, seconds: float) -> None:
        while True:
            close_old_connections()
            app.tasks[task].apply()
            time.sleep(seconds)

    app.loader.import_default_modules()
    for entry in app.conf.beat_schedule.values():
        threading.Thread(target=repeat, args=(entry["task"], entry["schedule"]), daemon=True).start()
