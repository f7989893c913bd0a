"""A web worker, as Granian loads it: the fast path for retrievers, with Django behind it."""

import sys
from typing import Any

from granian.rsgi import RSGIReadError, Scope

from attest.core.startup import start_django

start_django()

from attest.bridge import handler
from attest.core import worker_stats
from attest.policy import live_shadow
from attest.retrieval import fast_path, usage
from attest.retrieval.cache import cache

JSON_HEADERS = [("Content-Type", "application/json")]


async def application(scope: Scope, protocol: Any) -> None:
    worker_stats.requests_taken += 1
    try:
        if not fast_path.accepts(scope):
            await handler.handle(scope, protocol)
            return

        # With no time limit, which would add a tenth to the request's cost. The client has a token and holds no thread.
        body = await protocol.read()
        answer = fast_path.answer(scope.path, body)
        if answer is None:
            await handler.handle_received(scope, protocol, body)
        else:
            protocol.write_bytes(200, JSON_HEADERS, answer)
    except RSGIReadError:
        pass  # The client left before its body was complete.


# While a page or an export keeps the interpreter busy, a retriever's request waits this long for each turn.
sys.setswitchinterval(0.001)
cache.start_following()
usage.start_saving(observe=live_shadow.observe)
