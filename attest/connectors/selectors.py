"""What the pages show of sources."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from django.db.models import Count, Max

from attest.connectors.registry import find_connector, get_label
from attest.connectors.syncing import LEASE
from attest.core.clock import format_time
from attest.core.errors import NotFound
from attest.documents.limits import check_text
from attest.imports import runs
from attest.imports.models import Source, SourceRecord, SourceRun

# The sweep for due sources comes round every 15 seconds.
USUAL_WAIT = timedelta(seconds=30)
USUAL_SILENCE = timedelta(seconds=30)


@dataclass(frozen=True, kw_only=True)
class SourceRow:
    source: Source
    kind_label: str
    sync_status: str
    progress: str
    document_count: int
    last_run: SourceRun | None


def get_source(name: str) -> Source:
    name = check_text(name, "name")
    source = Source.objects.filter(name=name).first()
    if source is None or not _is_in_use(source):
        raise NotFound(f"There is no source {name[:200]!r}.")
    return source


def list_sources(now: datetime) -> list[SourceRow]:
    """Every source that has a connection, a document or a run, by name."""
    document_counts = dict(SourceRecord.objects.values_list("source").annotate(count=Count("*")))

    last_run_pks = SourceRun.objects.values("source").annotate(last=Max("pk")).values("last")
    last_runs = {run.source_id: run for run in SourceRun.objects.filter(pk__in=last_run_pks).defer("problems")}

    rows = []
    for source in Source.objects.all():
        row = SourceRow(
            source=source,
            kind_label=get_label(source.kind),
            sync_status=source.sync_status(now),
            progress=describe_progress(source, now),
            document_count=document_counts.get(source.pk, 0),
            last_run=last_runs.get(source.pk),
        )
        if source.is_connected or row.document_count or row.last_run:
            rows.append(row)
    return sorted(rows, key=lambda row: row.source.name.casefold())


def describe_progress(source: Source, now: datetime) -> str:
    """How far a sync has come, or why it has not begun. Empty if none is running or due."""
    sync_status = source.sync_status(now)
    if sync_status == "running":
        return _describe_running(source, now)
    if sync_status == "waiting":
        return _explain_waiting(source, now)
    return ""


def can_show_changes(source: Source) -> bool:
    """Whether Attest can read earlier versions of its pages: through its connector, or in a folder's Git history."""
    if source.is_connected:
        connector = find_connector(source.kind)
        return connector is not None and connector.has_history
    return Path(source.location or "").is_absolute()


def _describe_running(source: Source, now: datetime) -> str:
    assert source.leased_until
    progress = f"{source.progress.removesuffix('.') or 'Contacting the server'}."
    heard_at = source.leased_until - LEASE
    if now - heard_at < USUAL_SILENCE:
        return progress
    return (
        f"{progress} It was last heard from at {format_time(heard_at)}. "
        f"If its process has ended, another can take over at {format_time(source.leased_until)}."
    )


def _explain_waiting(source: Source, now: datetime) -> str:
    assert source.due_at
    if now - source.due_at < USUAL_WAIT:
        return "A worker usually takes it up within 15 seconds."

    running = Source.objects.running(now).order_by("name").first()
    if running is not None:
        return f"“{running.name}” is being synced, and this one may have to wait for it."
    return runs.explain_missing_worker()


def _is_in_use(source: Source) -> bool:
    """A name that only ever had runs is gone once they are removed."""
    return source.location is not None or source.runs.exists()
