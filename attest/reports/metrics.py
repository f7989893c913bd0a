"""Figures for Prometheus. Those of a worker carry its name, as each scrape reaches one of them."""

import os
import socket
from collections.abc import Iterator
from datetime import datetime

from django.http import HttpResponse
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from rest_framework.request import Request
from rest_framework.views import APIView

from attest.accounts.models import Scope
from attest.bridge import stats
from attest.history.log import head
from attest.imports.runs import last_good_syncs
from attest.notifications.health import measure
from attest.retrieval.cache import cache


class Figures(Collector):
    def collect(self) -> Iterator[Metric]:
        revision, outbox, now = head().revision, measure(), timezone.now()
        requests = CounterMetricFamily("attest_requests", "Requests that the worker has taken.", labels=["worker"])
        lag = GaugeMetricFamily("attest_revision_lag", "Revisions that the worker has yet to read.", labels=["worker"])
        worker = [f"{socket.gethostname()}:{os.getpid()}"]
        requests.add_metric(worker, stats.requests_taken)
        lag.add_metric(worker, max(0, revision - (cache.revision or 0)))
        synced = GaugeMetricFamily(
            "attest_last_sync_timestamp_seconds", "The last good sync; 0 if none.", labels=["source"]
        )
        for source, moment in last_good_syncs().items():
            synced.add_metric([source], _unix(moment))
        yield from (requests, lag, synced)
        waited = (now - (outbox.oldest_waiting or now)).total_seconds()
        for name, meaning, value in [
            ("revision", "The latest revision.", revision),
            ("outbox_waiting", "Messages that wait to be sent.", outbox.waiting),
            ("outbox_failed", "Messages that were given up on.", outbox.failed),
            ("outbox_age_seconds", "How long the oldest message has waited.", waited),
            ("last_sweep_timestamp_seconds", "When reminders were last swept; 0 if never.", _unix(outbox.last_sweep)),
        ]:
            yield GaugeMetricFamily(f"attest_{name}", meaning, value)


class Metrics(APIView):
    scope = Scope.METRICS_READ

    @extend_schema(exclude=True)
    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(generate_latest(Figures()), CONTENT_TYPE_LATEST)


def _unix(moment: datetime | None) -> float:
    return moment.timestamp() if moment else 0
