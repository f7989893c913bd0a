"""Gets a response from Django on a thread, and sends it from the event loop."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from wsgiref.types import WSGIEnvironment

from django.core.handlers.wsgi import WSGIHandler
from django.db import connections
from django.http import FileResponse
from django.http.response import HttpResponseBase
from granian.rsgi import RSGIProtocolClosed

from attest.bridge import limits
from attest.bridge.threads import RequestThreads

FILE_CHUNK_BYTES = 64 * 1024

logger = logging.getLogger(__name__)
django_handler = WSGIHandler()
export_slots = asyncio.Semaphore(limits.EXPORT_THREADS)


@dataclass
class Response:
    """Has either its whole `content`, or a `stream` that has yet to be read and closed."""

    status: int = 500
    headers: list[tuple[str, str]] = field(default_factory=list)
    content: bytes = b""
    stream: HttpResponseBase | None = None

    def start(self, status: str, headers: list[tuple[str, str]], exc_info: object = None) -> Any:
        """WSGI's `start_response`."""
        self.status = int(status[:3])
        self.headers = headers


async def get_response(environ: WSGIEnvironment, threads: RequestThreads) -> Response:
    return await threads.run(_call_django, environ)


def _call_django(environ: WSGIEnvironment) -> Response:
    response = Response()
    django_response = django_handler(environ, response.start)

    if isinstance(django_response, FileResponse):
        django_response.block_size = FILE_CHUNK_BYTES

    if environ["REQUEST_METHOD"] == "HEAD":
        django_response.close()
    elif django_response.streaming and not _fits_one_chunk(django_response):
        response.stream = django_response
    else:
        with closing(django_response):
            response.content = b"".join(django_response)
    return response


def _fits_one_chunk(response: HttpResponseBase) -> bool:
    length = response.get("Content-Length")
    return length is not None and int(length) <= FILE_CHUNK_BYTES


async def send_export(response: Response, protocol: Any) -> None:
    """Send a stream that reads the database.

    Its cursor or COPY belongs to one thread's connection from the first chunk to the last. So it gets a thread and a
    connection of its own, and both end with it.
    """
    async with export_slots:
        thread = ThreadPoolExecutor(1, "export")
        run = partial(asyncio.get_running_loop().run_in_executor, thread)
        try:
            await send_stream(response, protocol, run)
        finally:
            await run(connections.close_all)
            thread.shutdown(wait=False)


async def send_stream(response: Response, protocol: Any, run: Callable[..., Awaitable[Any]]) -> None:
    """Make each chunk on a thread, through `run`, but only when the client has taken the one before."""
    assert response.stream is not None
    chunks = iter(response.stream)
    writer = protocol.writer(response.status, response.headers)
    try:
        while True:
            chunk = await run(next, chunks, None)
            if chunk is None:
                break
            async with asyncio.timeout(limits.STALL_SECONDS):
                await writer.write_bytes(chunk)
    except (RSGIProtocolClosed, TimeoutError):
        writer.abort()
    except Exception:
        logger.exception("A response was broken off.")
        writer.abort()
    finally:
        await run(response.stream.close)
