"""Shares a web worker's requests between the fast lane and Django's threads.

Granian is twice as fast with one Python thread as with several, but then nothing on that thread may wait. It has no
setting for both, so this extends its WSGI adapter, and pyproject.toml holds Granian to one minor version.
"""

import logging
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import BytesIO
from typing import Any
from wsgiref.types import WSGIEnvironment

from granian.wsgi.impl import ThreadingWSGIApp

from attest.retrieval import fast_path

# These are answered from memory, so pages that wait on a hung database must not take their threads.
FROM_MEMORY = {*fast_path.DECODERS, "/api/v1/snapshot", "/healthz"}
HEADERS = [("Content-Type", "application/json")]
logger = logging.getLogger(__name__)


class Dispatcher(ThreadingWSGIApp):
    served = 0
    retrievers, pages = ThreadPoolExecutor(4, "retrievers"), ThreadPoolExecutor(8, "pages")

    def on_request(self, reply: Any, environ: WSGIEnvironment) -> None:
        Dispatcher.served += 1
        if fast_path.admits(environ):
            environ["wsgi.input"]._read_cb(None, partial(self._on_body, reply, environ))
        else:
            self._hand_over(reply, environ)

    def _on_body(self, reply: Any, environ: WSGIEnvironment, body: bytes) -> None:
        if (response := fast_path.response(environ, body)) is None:
            self._hand_over(reply, environ | {"wsgi.input": BytesIO(body)})
        else:
            reply.response_bytes(200, HEADERS, response)
            reply._close()

    def _hand_over(self, reply: Any, environ: WSGIEnvironment) -> None:
        threads = self.retrievers if environ["PATH_INFO"] in FROM_MEMORY else self.pages
        threads.submit(self._run_django, reply, environ)

    def _run_django(self, reply: Any, environ: WSGIEnvironment) -> None:
        try:
            super().on_request(reply, environ)
        except Exception:
            logger.exception("A response was broken off.")
