"""`attest sync`."""

import time

import click
from django.utils import timezone

from attest.background.signals import interrupting_once
from attest.connectors.selectors import describe_progress
from attest.connectors.syncing import LEASE, sync_source
from attest.core.errors import NotFound
from attest.history.events import OPERATOR
from attest.imports.models import Source, SourceRun
from attest.imports.progress import Reporter, terminal_progress

# Long enough to outlast the lease of a process that was killed.
MAX_WAIT_SECONDS = LEASE.total_seconds() + 5
POLL_SECONDS = 0.5


@click.command()
@click.argument("names", nargs=-1)
def sync(names: tuple[str, ...]) -> None:
    """Bring the connected sources with these NAMES, or all of them, up to date now."""
    connected = list(Source.objects.connected().order_by("name").values_list("name", flat=True))
    for name in names:
        if name not in connected:
            raise NotFound(f"No source called {name!r} is connected. Connected: {', '.join(connected) or 'none'}.")
    if not connected:
        click.echo("No source is connected. An admin can connect one on the Sources page.", err=True)

    exit_status = 0
    for name in names or connected:
        with interrupting_once(), terminal_progress(prefix=f"{name}: ") as terminal:
            _wait_for_other_run(name, terminal)
            run = sync_source(name, OPERATOR, requested=True, terminal=terminal)
        if run is None:
            click.echo(f"{name}: {_explain_no_run(name)}", err=True)
            exit_status = 1
            continue

        _print_run(name, run)
        if run.error or run.problems:
            exit_status = 1
    raise SystemExit(exit_status)


def _wait_for_other_run(name: str, terminal: Reporter) -> None:
    def is_running() -> bool:
        return Source.objects.running(timezone.now()).filter(name=name).exists()

    if not is_running():
        return

    terminal.show(f"Waiting up to {MAX_WAIT_SECONDS:.0f} seconds for the run that is under way.")
    deadline = time.monotonic() + MAX_WAIT_SECONDS
    while time.monotonic() < deadline and is_running():
        time.sleep(POLL_SECONDS)


def _explain_no_run(name: str) -> str:
    source = Source.objects.filter(name=name).first()
    now = timezone.now()
    if source is None or source.sync_status(now) != "running":
        return "its connection was changed during this run, which stopped."
    return f"another process is syncing it. {describe_progress(source, now)}"


def _print_run(name: str, run: SourceRun) -> None:
    for line in [*run.problems, *run.notes]:
        click.echo(f"{name}: {line}", err=True)

    if run.error:
        click.echo(f"{name}: {run.error}", err=True)
    else:
        click.echo(f"{name}: {run.result or 'nothing new'}")
