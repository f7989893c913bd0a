"""Saves what this worker was asked for, in batches and off the path of requests."""

import logging
import random
import threading
import time
from collections.abc import Callable

from django.db import connection

from attest.retrieval import usage
from attest.retrieval.cache import mirror
from scoring.messages import RerankRequest
from scoring.snapshot import Snapshot
from scoring.tally import Tally

SAVE_EVERY_SECONDS, MAX_OBSERVED = 10, 200
logger = logging.getLogger(__name__)
tally = Tally()
# Each is shown a sample of the rerank requests served, when the counts are saved.
observers: list[Callable[[list[RerankRequest], Snapshot], None]] = []


def save() -> None:
    snapshot, stale = mirror.current()
    if stale:
        return
    report, sample = tally.take(snapshot.index)
    usage.save(report)
    if reranks := [request for request in sample if isinstance(request, RerankRequest)]:
        for observe in observers:
            observe(random.sample(reranks, min(len(reranks), MAX_OBSERVED)), snapshot)


def keep_saving() -> None:
    def repeat() -> None:
        while True:
            time.sleep(SAVE_EVERY_SECONDS)
            try:
                save()
            except Exception as error:
                logger.error("Some usage counts were not saved: %s", error)
                connection.close()

    threading.Thread(target=repeat, name="counts", daemon=True).start()
