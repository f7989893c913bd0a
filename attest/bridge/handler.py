"""Takes a request through Django: receives its body, chooses its threads and sends its response."""

import logging
import time
from http import HTTPStatus
from io import BytesIO
from typing import Any
from wsgiref.types import WSGIEnvironment

from django.conf import settings
from django.urls import reverse
from granian.rsgi import Scope

from attest.accounts.models import Token
from attest.bridge import limits, responses
from attest.bridge.bodies import Body
from attest.bridge.environ import build_environ
from attest.bridge.threads import RequestThreads
from attest.core.refusals import QUEUED_AT
from attest.imports.readers.tables.table import MAX_TABLE_BYTES
from attest.retrieval import visibility
from attest.retrieval.cache import cache

RETRIEVER_PATHS = {reverse(name) for name in ("api-factors", "api-rerank", "api-snapshot")}
HEALTH_PATH = reverse("healthz")
UPLOAD_PATH = reverse("upload")
# The table and the form around it. The view applies the exact limit.
MAX_UPLOAD_BYTES = MAX_TABLE_BYTES + 1024 * 1024

logger = logging.getLogger(__name__)
page_threads = RequestThreads(limits.PAGE_THREADS, "pages")
# For what is answered without the database, so that pages which wait on a hung one cannot hold it up.
retriever_threads = RequestThreads(limits.RETRIEVER_THREADS, "retrievers")


async def handle(scope: Scope, protocol: Any) -> None:
    """Receive the body, and respond.

    A body that is too large is not received, or not to its end. Django is told its size, and refuses it.
    """
    environ = build_environ(scope)
    if scope.method in ("GET", "HEAD") and "CONTENT_LENGTH" not in environ:
        await _respond(environ, protocol)
        return

    may_upload = await _may_upload(environ)
    max_size = MAX_UPLOAD_BYTES if may_upload else settings.DATA_UPLOAD_MAX_MEMORY_SIZE

    if int(environ.get("CONTENT_LENGTH", 0)) > max_size:
        await _respond(environ, protocol)
        return

    anonymous = not may_upload and _find_token(environ) is None
    with Body(anonymous=anonymous) as body:
        try:
            await body.receive(protocol, max_size)
        except TimeoutError:
            protocol.write_str(HTTPStatus.REQUEST_TIMEOUT, [], "The request's body did not arrive.")
            return
        except OSError as error:
            logger.error("There is no room for a request's body: %s", error)
            protocol.write_str(HTTPStatus.SERVICE_UNAVAILABLE, [], "There is no room for this request. Try again soon.")
            return

        environ["wsgi.input"] = body.file
        environ["CONTENT_LENGTH"] = str(body.size)
        await _respond(environ, protocol)


async def handle_received(scope: Scope, protocol: Any, body: bytes) -> None:
    """Respond to a request whose body the fast path has received."""
    environ = build_environ(scope)
    environ["wsgi.input"] = BytesIO(body)
    await _respond(environ, protocol)


async def _respond(environ: WSGIEnvironment, protocol: Any) -> None:
    uses_database = _uses_database(environ)
    if uses_database:
        environ[QUEUED_AT] = time.monotonic()
    threads = page_threads if uses_database else retriever_threads
    response = await responses.get_response(environ, threads)

    if response.stream is None:
        protocol.write_bytes(response.status, response.headers, response.content)
    elif uses_database:
        await responses.send_export(response, protocol)
    else:
        await responses.send_stream(response, protocol, threads.run)


def _uses_database(environ: WSGIEnvironment) -> bool:
    path = environ["PATH_INFO"]
    if path in RETRIEVER_PATHS:
        token = _find_token(environ)
        return token is not None and visibility.is_restricted(token.person)
    return path != HEALTH_PATH and not path.startswith(settings.STATIC_URL)


async def _may_upload(environ: WSGIEnvironment) -> bool:
    """Whether this posts a table for someone who may. Asking for the upload page puts them to the view's own guards."""
    if environ["PATH_INFO"] != UPLOAD_PATH or environ["REQUEST_METHOD"] != "POST":
        return False
    page_request = environ | {"REQUEST_METHOD": "GET", "CONTENT_LENGTH": "0"}
    response = await responses.get_response(page_request, page_threads)
    return response.status == HTTPStatus.OK


def _find_token(environ: WSGIEnvironment) -> Token | None:
    _, _, secret = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
    return cache.peek_token(secret.strip())
