"""Brings a connected source up to date. A run holds a lease, so that two schedulers do it once."""

import logging
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from uuid import uuid4

import msgspec
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from attest.background import leases, threads
from attest.background.leases import LeaseLost
from attest.connectors.base import SyncContext
from attest.connectors.configuring import apply_config
from attest.connectors.http import Throttled
from attest.connectors.registry import get_connector
from attest.core.encryption import decrypt
from attest.core.errors import Refused
from attest.core.outages import OUTAGES
from attest.core.plurals import count_of
from attest.history.events import Actor
from attest.history.log import head
from attest.imports import runs
from attest.imports.models import Source, SourceRun, SyncState
from attest.imports.progress import Reporter
from attest.imports.records import Listing
from attest.imports.runner import import_records
from attest.imports.summary import Summary
from attest.imports.versions import known_pages

LEASE = timedelta(minutes=1)
RETRY_AFTER = timedelta(hours=1)

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class SyncOutcome:
    wait: timedelta  # until the next run; zero if there is to be none
    summary: Summary | None = None
    new_state_json: str | None = None
    error: str = ""


@dataclass(frozen=True, kw_only=True)
class ConnectorRun:
    state_json: str
    summary: Summary | None = None  # None if nothing had changed


def sync_source(
    name: str, actor: Actor, *, requested: bool = False, terminal: Reporter | None = None
) -> SourceRun | None:
    """A run that someone `requested` is a full one, and need not be due.

    Returns None if the source is not due, if another process has it, or if it was changed during the run.
    """
    started_at = timezone.now()
    source = _take_lease(name, started_at, requested)
    if source is None:
        return None

    try:
        with leases.holding(renew=partial(_renew_lease, source), give_up=partial(_give_up_lease, source)):
            return _sync_and_record(source, actor, terminal, started_at)
    except LeaseLost:
        return None


def _sync_and_record(source: Source, actor: Actor, terminal: Reporter | None, started_at: datetime) -> SourceRun:
    log_length = head().length
    outcome = _try_to_sync(source, actor, _build_reporter(source, terminal))
    if outcome.error:
        threads.raise_if_stopping()  # The signal may have reached Git too.
        outcome = replace(outcome, error=runs.describe_failure(outcome.error, source.name, log_length))

    with transaction.atomic():
        _release_lease(source, outcome, started_at)
        if outcome.new_state_json is not None:
            SyncState(source=source, json=outcome.new_state_json).save()
        return runs.record_run(source.name, actor, outcome.summary, outcome.error)


def _build_reporter(source: Source, terminal: Reporter | None) -> Reporter:
    """Reports on the source's page, and in the terminal if there is one."""

    def show(text: str) -> None:
        _renew_lease(source, progress=text.replace("\0", ""))
        _free_connection()
        if terminal:
            terminal.show(text)

    return Reporter(show, is_log=terminal is not None and terminal.is_log)


def _try_to_sync(source: Source, actor: Actor, reporter: Reporter) -> SyncOutcome:
    retry_after = min(timedelta(minutes=source.schedule), RETRY_AFTER)
    try:
        return _sync(source, actor, reporter)
    except (LeaseLost, *OUTAGES):
        raise
    except Throttled as error:
        return SyncOutcome(error=str(error), wait=error.wait)
    except (Refused, OSError) as error:
        return SyncOutcome(error=str(error), wait=retry_after)
    except Exception:
        logger.exception("The sync of %s failed.", source.name)
        return SyncOutcome(error=runs.UNFORESEEN_ERROR, wait=retry_after)


def _sync(source: Source, actor: Actor, reporter: Reporter) -> SyncOutcome:
    started_at = timezone.now()
    context = build_context(source, reporter)
    first = _run_connector(source, context, actor)
    summary = first.summary
    state_json = first.state_json

    # An import that joins pages to a table's documents finds reviews that the connector could not know of.
    if summary is not None and not context.has_questions and _has_questions(source):
        follow_up = replace(
            context, state_json=state_json, last_synced_at=started_at, full_sync_requested=False, has_questions=True
        )
        second = _run_connector(source, follow_up, actor)
        state_json = second.state_json
        if second.summary is not None:
            _add_follow_up(summary, second.summary)

    return SyncOutcome(
        wait=timedelta(minutes=source.schedule),
        summary=summary,
        new_state_json=state_json if state_json != context.state_json else None,
    )


def _run_connector(source: Source, context: SyncContext, actor: Actor) -> ConnectorRun:
    connector = get_connector(source.kind)(context)
    _free_connection()
    result = connector.sync()
    state_json = msgspec.json.encode(result.state).decode()

    if result.listing is None:
        return ConnectorRun(state_json=state_json)

    listing = result.listing if connector.reads_config else apply_config(result.listing, source.config)
    return ConnectorRun(state_json=state_json, summary=_import_listing(source, listing, actor, context.reporter))


def _add_follow_up(summary: Summary, follow_up: Summary) -> None:
    """Both imports listed the same documents, so the first one's counts of them stand."""
    known_problems = set(summary.problems)
    summary.problems += [problem for problem in follow_up.problems if problem not in known_problems]
    summary.reviews += follow_up.reviews
    summary.corrections += follow_up.corrections


def _has_questions(source: Source) -> bool:
    return get_connector(source.kind).has_history and known_pages.has_questions(source)


def build_context(source: Source, reporter: Reporter) -> SyncContext:
    state = SyncState.objects.filter(source=source).first()
    return SyncContext(
        source_name=source.name,
        settings=source.settings,
        config_text=source.config,
        secret=decrypt(source.encrypted_secret),
        state_json=state.json if state else "",
        last_synced_at=source.synced_at,
        full_sync_requested=source.full_sync_requested,
        keep_alive=partial(_check_lease, source),
        reporter=reporter,
        recall=partial(known_pages.recall, source.name),
        has_questions=_has_questions(source),
    )


def _import_listing(source: Source, listing: Listing, actor: Actor, reporter: Reporter) -> Summary:
    if not listing.records:
        raise Refused("It listed no documents, so none was removed. Check the settings and what the account may read.")

    _renew_lease(source)
    reporter.begin(f"Saving {count_of(len(listing.records), 'record')}")
    return import_records(source.name, listing, actor=actor, progress=reporter.count_records)


def _free_connection() -> None:
    """Many runs may wait for their servers at once, and the database allows only so many connections."""
    if not connection.in_atomic_block:
        connection.close()


def _take_lease(name: str, now: datetime, requested: bool) -> Source | None:
    lease = uuid4().hex
    available = Source.objects.connected().idle(now).filter(name=name)
    if requested:
        available.update(lease=lease, leased_until=now + LEASE, progress="", full_sync_requested=True)
    else:
        available.due(now).update(lease=lease, leased_until=now + LEASE, progress="")
    return Source.objects.filter(name=name, lease=lease).first()


def _renew_lease(source: Source, **changes: str) -> None:
    threads.raise_if_stopping()
    _update_if_leased(source, leased_until=timezone.now() + LEASE, **changes)


def _check_lease(source: Source) -> None:
    threads.raise_if_stopping()
    if not _still_leased(source).exists():
        raise LeaseLost
    _free_connection()


def _give_up_lease(source: Source) -> None:
    """The run was broken off, maybe halfway through saving, so the next is due at once."""
    _update_if_leased(source, lease="", leased_until=None, due_at=timezone.now())


def _release_lease(source: Source, outcome: SyncOutcome, started_at: datetime) -> None:
    """Stores how the run went and when the next is due."""
    changes: dict[str, object] = {
        "lease": "",
        "leased_until": None,
        "last_error": outcome.error,
        "due_at": timezone.now() + outcome.wait if outcome.wait else None,
    }
    if not outcome.error:
        changes["synced_at"] = started_at
        changes["full_sync_requested"] = False
    _update_if_leased(source, **changes)


def _update_if_leased(source: Source, **changes: object) -> None:
    if not _still_leased(source).update(**changes):
        raise LeaseLost


def _still_leased(source: Source) -> QuerySet[Source]:
    """The source's row, for as long as this run holds its lease."""
    return Source.objects.filter(pk=source.pk, lease=source.lease)
