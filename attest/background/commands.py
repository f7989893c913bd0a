"""`attest tasks`."""

import click

from attest.background import heartbeats
from attest.background.models import Heartbeat
from attest.core.clock import format_time
from attest.core.errors import Refused


@click.command()
def tasks() -> None:
    """Show when each background task last ran. The exit status is 1 if work has stalled."""
    if not Heartbeat.objects.exists():
        raise Refused(f"Background work has not run yet. {heartbeats.advise()}")

    for heartbeat in Heartbeat.objects.order_by("task"):
        started = format_time(heartbeat.started_at)
        finished = format_time(heartbeat.finished_at) if heartbeat.finished_at else "never"
        click.echo(f"{heartbeat.task}: last started {started} on {heartbeat.host}; last finished {finished}")

    warnings = heartbeats.list_warnings()
    if warnings:
        raise Refused("\n".join(warnings))
