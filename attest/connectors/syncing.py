"""Brings connected sources up to date. A run holds a lease, so that two schedulers do it once."""

import logging
from datetime import timedelta
from uuid import uuid4

import click
import msgspec
from django.db import transaction
from django.utils import timezone

from attest.connectors.confluence_cloud import Cloud
from attest.connectors.confluence_data_center import DataCenter
from attest.connectors.context import Visit
from attest.connectors.git import Repository
from attest.connectors.http import Throttled
from attest.connectors.sharepoint import SharePoint
from attest.core.encryption import decrypt
from attest.core.errors import Conflict, NotFound, Refused
from attest.core.outages import OUTAGES
from attest.history.events import OPERATOR, Actor
from attest.imports import runs
from attest.imports.models import Connection, Kind, Memory, Run
from attest.imports.runner import import_records
from attest.imports.summary import Summary

LEASE = timedelta(minutes=10)
RETRY = timedelta(hours=1)
CONNECTORS: dict[str, type[Repository | Cloud | DataCenter | SharePoint]] = {
    Kind.GIT: Repository,
    Kind.CONFLUENCE_CLOUD: Cloud,
    Kind.CONFLUENCE_DATA_CENTER: DataCenter,
    Kind.SHAREPOINT: SharePoint,
}
logger = logging.getLogger(__name__)


@click.command()
@click.argument("names", nargs=-1)
def sync(names: tuple[str, ...]) -> None:
    """Bring the connected sources with these NAMES, or all of them, up to date now."""
    known = list(Connection.objects.order_by("name").values_list("name", flat=True))
    if unknown := [name for name in names if name not in known]:
        raise NotFound(f"No source called {unknown[0]!r} is connected. Connected: {', '.join(known) or 'none'}.")
    if not known:
        click.echo("No source is connected. An admin can connect one on the Sources page.", err=True)
    clean = True
    for name in names or known:
        if not (run := sync_one(name, OPERATOR, asked=True)):
            click.echo(f"{name}: another process is syncing it.", err=True)
            continue
        for problem in run.problems:
            click.echo(f"{name}: {problem}", err=True)
        click.echo(f"{name}: {run.error or run.result or 'nothing new'}", err=bool(run.error))
        clean = clean and not (run.error or run.problems)
    raise SystemExit(0 if clean else 1)


def sync_one(name: str, actor: Actor, *, asked: bool = False) -> Run | None:
    """None if it is not due, or another process has it. What is remembered moves on only after a good run."""
    started, lease = timezone.now(), uuid4().hex
    free, ours = Connection.objects.idle(started).filter(name=name), Connection.objects.filter(name=name, lease=lease)
    claim = {"lease": lease, "leased_until": started + LEASE}
    if asked:
        free.update(thorough=True, **claim)
    else:
        free.filter(due_at__lte=started).update(**claim)
    if not (connection := ours.first()):
        return None

    def keep_alive() -> None:
        if not ours.update(leased_until=timezone.now() + LEASE):
            raise Conflict("The connection was changed during this run.")

    summary, memory, error, pause = None, "", "", timedelta(minutes=connection.schedule)
    try:
        remembered = Memory.objects.filter(connection=connection).values_list("text", flat=True).first() or ""
        summary, memory = _bring_in(Visit(connection, decrypt(connection.sealed_secret), remembered, keep_alive), actor)
    except OUTAGES:
        raise
    except (Refused, OSError) as refusal:
        error, pause = str(refusal), refusal.wait if isinstance(refusal, Throttled) else min(pause, RETRY)
    except Exception:
        logger.exception("The sync of %s failed.", name)
        error = "Something went wrong on our side. The server's log has the details."
    with transaction.atomic():
        outcome = {} if error else {"synced_at": started, "thorough": False}
        if not ours.update(
            lease="", leased_until=None, error=error, due_at=timezone.now() + pause if pause else None, **outcome
        ):
            return None
        if memory:
            Memory(connection=connection, text=memory).save()
        return runs.record(name, actor, summary, error)


def _bring_in(visit: Visit, actor: Actor) -> tuple[Summary | None, str]:
    """What came of it, and what to remember if that has changed."""
    listing, memory = CONNECTORS[visit.connection.kind](visit).read()
    summary, text = None, msgspec.json.encode(memory).decode()
    if listing:
        if not listing.records:
            raise Refused(
                "It listed no documents, so none was removed. Check the settings and what the account may read."
            )
        visit.keep_alive()
        summary = import_records(visit.connection.name, listing, actor=actor, progress=lambda *_: visit.keep_alive())
    return summary, "" if text == visit.memory else text
