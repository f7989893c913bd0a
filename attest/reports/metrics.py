"""Figures for Prometheus."""

import os
import socket
from collections.abc import Iterator
from datetime import datetime

from django.utils import timezone
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from attest.background import heartbeats
from attest.background.models import Heartbeat
from attest.core import worker_stats
from attest.history.log import head
from attest.imports.runs import last_good_syncs
from attest.notifications import health
from attest.retrieval.cache import cache


class MetricsCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        revision = head().revision
        yield from _collect_worker_metrics(revision)
        yield from _collect_source_metrics()
        yield GaugeMetricFamily("attest_revision", "The latest revision.", revision)
        yield from _collect_outbox_metrics()
        yield from _collect_task_metrics()


def _collect_worker_metrics(revision: int) -> Iterator[Metric]:
    """These carry the worker's name, as each scrape reaches just one of the workers."""
    worker = f"{socket.gethostname()}:{os.getpid()}"

    requests = CounterMetricFamily("attest_requests", "Requests that the worker has taken.", labels=["worker"])
    requests.add_metric([worker], worker_stats.requests_taken)
    yield requests

    cached_revision = cache.revision or 0
    lag = GaugeMetricFamily("attest_revision_lag", "Revisions that the worker has yet to read.", labels=["worker"])
    lag.add_metric([worker], max(0, revision - cached_revision))
    yield lag


def _collect_source_metrics() -> Iterator[Metric]:
    syncs = GaugeMetricFamily("attest_last_sync_timestamp_seconds", "The last good sync; 0 if none.", labels=["source"])
    for source, synced_at in last_good_syncs().items():
        syncs.add_metric([source], _to_timestamp(synced_at))
    yield syncs


def _collect_outbox_metrics() -> Iterator[Metric]:
    outbox = health.measure()
    age = 0.0
    if outbox.oldest_waiting:
        age = (timezone.now() - outbox.oldest_waiting).total_seconds()

    yield GaugeMetricFamily("attest_outbox_waiting", "Messages that wait to be sent.", outbox.waiting)
    yield GaugeMetricFamily("attest_outbox_failed", "Messages that were given up on.", outbox.failed)
    yield GaugeMetricFamily("attest_outbox_age_seconds", "How long the oldest message has waited.", age)
    yield GaugeMetricFamily(
        "attest_last_sweep_timestamp_seconds",
        "When reminders were last swept; 0 if never.",
        _to_timestamp(outbox.last_sweep),
    )


def _collect_task_metrics() -> Iterator[Metric]:
    finishes = GaugeMetricFamily(
        "attest_last_task_timestamp_seconds", "When a background task last finished; 0 if never.", labels=["task"]
    )
    for heartbeat in Heartbeat.objects.order_by("task"):
        finishes.add_metric([heartbeat.task], _to_timestamp(heartbeat.finished_at))
    yield finishes

    is_stalled = bool(heartbeats.list_warnings())
    yield GaugeMetricFamily("attest_tasks_stalled", "1 if background work has stalled, else 0.", int(is_stalled))


def _to_timestamp(moment: datetime | None) -> float:
    return moment.timestamp() if moment else 0
