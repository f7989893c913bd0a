"""The long-running processes: `attest serve`, `attest worker` and `attest beat`.

These commands settle the environment before Django and Celery read it, so modules that need either are imported late.
"""

import ipaddress
import multiprocessing
import os
import shutil
import signal
import socket
import sysconfig
import threading
import time
from pathlib import Path

import click
from celery import Task
from django.conf import settings
from django.db import connection
from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from attest.background import signals, threads
from attest.core import data_folder
from attest.core.errors import Refused
from attest.core.startup import boot
from attest.demo import folder as demo_folder

VARIABLES_USED_IN_DEMO = ("ATTEST_BASE_URL", "ATTEST_TIME_ZONE")
SHUTDOWN_SECONDS = 10


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
@click.option("--workers", default=1, show_default=True, type=click.IntRange(1), help="Web worker processes.")
@click.option("--demo", is_flag=True, help="Serve invented documents, from a folder of their own.")
@click.option("--reset", is_flag=True, help="With --demo: throw away what was done in the demo.")
def serve(host: str, port: int, workers: int, demo: bool, reset: bool) -> None:
    """Serve the pages and the API. Without Redis, also run the background tasks."""
    if reset and not demo:
        raise click.UsageError("--reset is only for the demo. Give --demo as well.")

    address = _find_free_address(host, port)
    if reset:
        demo_folder.erase()
    if demo:
        click.get_current_context().with_resource(demo_folder.mark_in_use(port))
        _use_demo_environment()
    if not os.environ.get("ATTEST_BASE_URL"):
        data_folder.remember_address(data_folder.location(), _guess_base_url(host, address, port))

    boot()
    _admit_server()
    greeting = _open_demo() if demo else _invite_first_admin()
    click.echo(f"Attest is at {settings.BASE_URL}\n{greeting}")
    connection.close()

    _run_web_workers(address, port, workers)


@click.command()
@click.option(
    "--concurrency",
    default=threads.DEFAULT_CONCURRENCY,
    show_default=True,
    type=click.IntRange(1),
    help="How many sources to sync at a time. Uploads and channels each have as many places.",
)
def worker(concurrency: int) -> None:
    """Run a Celery worker. Needs ATTEST_REDIS_URL."""
    _boot_with_redis(sends_messages=True)
    _prepare_tasks(concurrency)
    try:
        _run_celery("worker", "--pool=solo", "--without-mingle", "--without-gossip")
    finally:
        threads.stop()


@click.command()
def beat() -> None:
    """Run the Celery scheduler. Needs ATTEST_REDIS_URL. A second one does no harm."""
    _boot_with_redis(sends_messages=False)
    _run_celery("beat")


def _find_free_address(host: str, port: int) -> str:
    """Return the host's IP address, if nothing listens on that port.

    Granian shares a port with whoever has it, so a second server would silently get half of the requests.
    """
    try:
        family, _, _, _, socket_address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        socket.create_server(socket_address, family=family).close()
    except OSError as error:
        raise Refused(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
    return str(socket_address[0])


def _use_demo_environment() -> None:
    """Point this process and its workers at the demo's folder, and at no real service."""
    for name in list(os.environ):
        if name.startswith("ATTEST_") and name not in VARIABLES_USED_IN_DEMO:
            del os.environ[name]

    os.environ["ATTEST_DATA_DIR"] = str(demo_folder.location())
    os.environ["ATTEST_DEMO"] = "1"


def _guess_base_url(host: str, address: str, port: int) -> str:
    if ipaddress.ip_address(address).is_unspecified:
        host = socket.gethostname()
    if ":" in host:
        host = f"[{host}]"
    return f"http://{host}:{port}"


def _admit_server() -> None:
    from attest.adoption import admit_server

    admit_server()


def _open_demo() -> str:
    from attest.demo.welcome import open_demo

    if shutil.which("attest"):
        return open_demo("attest")
    return open_demo(str(Path(sysconfig.get_path("scripts"), "attest")))


def _invite_first_admin() -> str:
    from attest.accounts.auth.links import create_for_first_admin

    link = create_for_first_admin()
    if not link:
        return ""
    return f"There is no admin yet. Create one with this link:\n  {link}"


def _run_web_workers(address: str, port: int, workers: int) -> None:
    # A forked worker would inherit this process's threads' locks and its database connection.
    multiprocessing.set_start_method("spawn", force=True)
    server = Granian(
        "attest.rsgi:application",
        address=address,
        port=port,
        interface=Interfaces.RSGI,  # on uvloop, which Granian takes wherever it is installed
        workers=workers,
        websockets=False,
        respawn_failed_workers=True,
        workers_kill_timeout=SHUTDOWN_SECONDS,
        log_level=LogLevels.error,
    )

    def stop() -> None:
        server.signal_handler_interrupt()
        threads.stop()

    @server.on_startup
    def start() -> None:
        # Granian has just installed these handlers to run on the main thread, where two signals at once deadlock.
        for number in signals.STOP_SIGNALS:
            signals.handle_on_thread(number, stop)
        signals.handle_on_thread(signal.SIGHUP, server.signal_handler_reload)

        if not settings.REDIS_URL:
            _start_timers()

    try:
        server.serve()
    finally:
        threads.stop()


def _boot_with_redis(*, sends_messages: bool) -> None:
    boot()
    if not settings.REDIS_URL:
        raise Refused("Set ATTEST_REDIS_URL. Without Redis, `attest serve` runs the background tasks itself.")

    from attest.adoption import admit_background_process

    admit_background_process(sends_messages=sends_messages)
    connection.close()


def _run_celery(*arguments: str) -> None:
    from attest.celery import app

    app.start(["--quiet", *arguments])


def _prepare_tasks(concurrency: int) -> None:
    """Makes this a process that runs the background tasks."""
    from attest.background import heartbeats
    from attest.celery import app

    app.loader.import_default_modules()
    heartbeats.forget_all_but([name.rpartition(".")[2] for name in app.conf.beat_schedule])
    connection.close()
    threads.enable(concurrency)


def _start_timers() -> None:
    """Start each scheduled task from a timer in this process, in place of a worker and beat."""
    from attest.celery import app

    _prepare_tasks(threads.DEFAULT_CONCURRENCY)
    for entry in app.conf.beat_schedule.values():
        task = app.tasks[entry["task"]]
        threading.Thread(target=_repeat_task, args=(task, entry["schedule"]), daemon=True).start()


def _repeat_task(task: Task, seconds: float) -> None:
    while True:
        task.apply()
        time.sleep(seconds)
