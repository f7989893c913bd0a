"""Counts what this worker is asked for, and saves the counts in batches, off the path of requests."""

import logging
import random
import threading
import time
from collections.abc import Callable

from django.db import connection

from attest.retrieval import usage
from attest.retrieval.cache import cache
from scoring.messages import RerankRequest
from scoring.snapshot import Snapshot
from scoring.tally import Tally

SAVE_EVERY_SECONDS = 10
MAX_OBSERVED_REQUESTS = 200

Observer = Callable[[list[RerankRequest], Snapshot], None]

logger = logging.getLogger(__name__)
tally = Tally()


def save(observe: Observer) -> None:
    """Save the counts since the last call, and show `observe` a sample of the rerank requests behind them."""
    snapshot, stale = cache.current()
    if stale:
        return

    report, requests = tally.take(snapshot.index)
    usage.save(report)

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
            save(observe)
        except Exception as error:
            logger.error("Some usage counts were not saved: %s", error)
        connection.close()
