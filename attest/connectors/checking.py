"""Tries a source's connection without syncing it. It takes no lease, so it can run beside a sync."""

import time
from concurrent.futures import Future
from dataclasses import replace
from threading import Thread

from django.db import connections

from attest.connectors import addresses
from attest.connectors.base import Connector
from attest.connectors.registry import get_connector
from attest.connectors.syncing import build_context
from attest.core.errors import Refused
from attest.imports.models import Source
from attest.imports.progress import SILENT

TIME_LIMIT_SECONDS = 10


def check_source(source: Source) -> bool:
    """Raises `Refused` with the cause and the remedy. Returns False if the source's connector has no check."""
    connector_class = get_connector(source.kind)
    deadline = time.monotonic() + TIME_LIMIT_SECONDS

    def stop_when_late() -> None:
        if time.monotonic() >= deadline:
            raise _build_timeout_error(source)

    context = replace(build_context(source, SILENT), keep_alive=stop_when_late)
    outcome: Future[bool] = Future()
    # No request's own timeout covers looking up a name, or an answer that trickles in.
    thread = Thread(target=_run_check, args=(connector_class(context), outcome), daemon=True)
    thread.start()
    thread.join(TIME_LIMIT_SECONDS)

    if not outcome.done():
        raise _build_timeout_error(source)
    return outcome.result()


def _run_check(connector: Connector, outcome: Future[bool]) -> None:
    try:
        outcome.set_result(connector.check())
    except OSError as error:
        outcome.set_exception(Refused(str(error)))
    except Exception as error:
        outcome.set_exception(error)
    finally:
        connections.close_all()


def _build_timeout_error(source: Source) -> Refused:
    host = addresses.parse_origin(source.settings["url"]).host
    return Refused(
        f"The check of {host} took more than {TIME_LIMIT_SECONDS} seconds. "
        "Check that the server is up, and that no firewall stands between it and Attest."
    )
