"""Counts what retrievers ask for. A request only joins a list here; its keys are resolved later, in a batch."""

import threading
from collections import Counter
from random import random
from typing import NamedTuple

from scoring.index import Index
from scoring.messages import FactorsRequest, Request, UsageReport

MAX_BYTES = 2_000_000
OVERHEAD_BYTES_PER_KEY = 50


class Usage(NamedTuple):
    report: UsageReport
    sample: list[Request]  # the requests that the report was estimated from


class UsageCounter:
    """Holds every request until that would take too much memory, and from then on a fair sample of them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._reset()

    def add(self, request: Request) -> None:
        key_count = len(request.ids if isinstance(request, FactorsRequest) else request.results)

        with self._lock:
            self._keys_asked += key_count
            if random() * self._weight >= 1:
                return

            if self._bytes > MAX_BYTES:
                self._halve_sample()
                if random() < 0.5:  # this request takes the same chance as those before it
                    return

            text_bytes = len("".join(request.keys)) + len(request.query or "")
            self._bytes += text_bytes + (key_count + 1) * OVERHEAD_BYTES_PER_KEY
            self._sample.append(request)

    def take(self, index: Index) -> Usage:
        """Returns the counts since the last call, and starts afresh. A document counts once in a request."""
        with self._lock:
            sample = self._sample
            keys_asked = self._keys_asked
            weight = self._weight
            self._reset()

        counts = Counter[str]()
        sampled_keys = 0
        sampled_unknown = 0
        sources = {request.source for request in sample if request.source}
        pages = {source: index.peek_pages(source) for source in sources}
        for request in sample:
            ids = index.resolve_all(request.keys)
            if request.source:
                ids = pages[request.source].complete(request.keys, ids)
            counts.update(set(ids))
            sampled_keys += len(ids)
            sampled_unknown += ids.count("")

        unknown = round(keys_asked * sampled_unknown / sampled_keys) if sampled_keys else 0
        documents = {document_id: count * weight for document_id, count in counts.items() if document_id}
        report = UsageReport(asked=keys_asked, unknown=unknown, documents=documents)
        return Usage(report=report, sample=sample)

    def _reset(self) -> None:
        self._sample: list[Request] = []
        self._weight = 1  # how many requests each one in the sample stands for
        self._bytes = 0
        self._keys_asked = 0

    def _halve_sample(self) -> None:
        self._sample = [request for request in self._sample if random() < 0.5]
        self._bytes //= 2
        self._weight *= 2
