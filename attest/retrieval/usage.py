"""Counts what this worker is asked for, and saves the counts in batches, off the path of requests.

Counts are no decisions, so they make no event or revision.
"""

import logging
import random
import threading
import time
from collections.abc import Callable

from django.db import connection, transaction
from django.db.models import F

from attest.core import bulk
from attest.core.clock import clock
from attest.documents.models import Document, Traffic, Usage
from attest.history.log import lock_register
from attest.retrieval.cache import cache
from scoring.messages import RerankRequest, UsageReport
from scoring.snapshot import Snapshot
from scoring.usage import UsageCounter

SAVE_EVERY_SECONDS = 10
MAX_OBSERVED_REQUESTS = 200

Observer = Callable[[list[RerankRequest], Snapshot], None]

logger = logging.getLogger(__name__)
counter = UsageCounter()


def save(report: UsageReport) -> None:
    """Add to the totals. Ids that are not in the register are left out."""
    if not report.asked:
        return
    counts = {public_id: count for public_id, count in report.documents.items() if count and "\0" not in public_id}
    today = clock().today

    with transaction.atomic():
        # Workers take turns, and no import deletes a document whose count is being added.
        lock_register()
        Traffic.objects.get_or_create(day=today, defaults={"asked": 0, "unknown": 0})
        Traffic.objects.filter(day=today).update(asked=F("asked") + report.asked, unknown=F("unknown") + report.unknown)

        totals = Document.objects.with_ids(counts).order_by("pk").values_list("pk", "public_id", "usage__count")
        rows = [(pk, (total or 0) + counts[public_id]) for pk, public_id, total in totals]
        bulk.upsert(Usage, ("document_id", "count"), rows, key=["document_id"])


def flush(observe: Observer) -> None:
    """Save the counts since the last call, and show `observe` a sample of the rerank requests behind them."""
    snapshot, stale = cache.current()
    if stale:
        return

    report, requests = counter.take(snapshot.index)
    save(report)

    reranks = [request for request in requests if isinstance(request, RerankRequest)]
    if reranks:
        sample_size = min(len(reranks), MAX_OBSERVED_REQUESTS)
        observe(random.sample(reranks, sample_size), snapshot)


def start_saving(observe: Observer) -> None:
    threading.Thread(target=_save_forever, args=[observe], name="usage-counts", daemon=True).start()


def _save_forever(observe: Observer) -> None:
    while True:
        time.sleep(SAVE_EVERY_SECONDS)
        try:
            flush(observe)
        except Exception as error:
            logger.error("Some usage counts were not saved: %s", error)
        connection.close()
