"""Which checks the doctor runs, and in which order it reports them."""

import logging
import time
from collections.abc import Callable
from functools import partial
from multiprocessing import TimeoutError as PoolTimeoutError
from multiprocessing.pool import ThreadPool
from typing import NamedTuple

from django.conf import settings
from django.db import connections

from attest.core.plurals import count_of
from attest.doctor import base_url, database, messaging, records, sign_in, sources, workers
from attest.doctor.findings import Finding, Verdict, failed, skipped
from attest.imports.models import Source

TIME_LIMIT_SECONDS = 25

Check = Callable[[], Finding]

logger = logging.getLogger(__name__)


class Line(NamedTuple):
    subject: str
    finding: Finding


def examine(*, test_address: str = "") -> list[Line]:
    """Mail is sent only if there is a `test_address`."""
    problem = database.check_reading()
    if problem:
        lines = [Line("Database", problem)]
        lines += _run_together({"Redis": workers.check_redis, "Base URL": base_url.check})
        lines.append(Line("The rest", skipped("It cannot be tried without the database.")))
        return lines

    # These take turns, as the database may have few connections to spare.
    quick_checks: dict[str, Check] = {
        "Database": database.check_writing,
        "Settings": records.check_settings,
        "Clock": records.check_clock,
        "History": records.check_history,
        "Background work": workers.check_heartbeats,
        "Outbox": messaging.check_outbox,
        "Sign-in": sign_in.check_people,
    }
    lines = [Line(subject, _run(check)) for subject, check in quick_checks.items()]
    return lines + _run_together(_list_slow_checks(test_address))


def summarize(lines: list[Line]) -> str:
    verdicts = [line.finding.verdict for line in lines]
    failures = verdicts.count(Verdict.FAILED)
    warnings = verdicts.count(Verdict.WARNING)
    if failures:
        return f"{count_of(failures, 'check')} failed."
    if warnings:
        return f"No check failed, and {count_of(warnings, 'check')} gave a warning."
    return "No check failed."


def _list_slow_checks(test_address: str) -> dict[str, Check]:
    """Those that wait for another server."""
    checks: dict[str, Check] = {
        "Redis": workers.check_redis,
        "Base URL": base_url.check,
        "Mail": partial(messaging.check_mail, test_address),
    }
    if settings.SLACK_BOT_TOKEN:
        checks["Slack"] = messaging.check_slack
    if settings.OIDC:
        checks["Single sign-on"] = partial(sign_in.check_provider, settings.OIDC)
    for source in Source.objects.connected().order_by("name"):
        checks[f"Source “{source.name}”"] = partial(sources.check, source)
    return checks


def _run_together(checks: dict[str, Check]) -> list[Line]:
    deadline = time.monotonic() + TIME_LIMIT_SECONDS
    lines = []
    # Unlike an executor, this pool does not wait for a thread that hangs, nor keep the command from ending.
    with ThreadPool(len(checks)) as pool:
        results = {subject: pool.apply_async(_run_on_thread, [check]) for subject, check in checks.items()}
        for subject, result in results.items():
            try:
                finding = result.get(max(0, deadline - time.monotonic()))
            except PoolTimeoutError:
                finding = failed(f"No whole answer came in {TIME_LIMIT_SECONDS} seconds. Check the server's address.")
            lines.append(Line(subject, finding))
    return lines


def _run_on_thread(check: Check) -> Finding:
    try:
        return _run(check)
    finally:
        connections.close_all()


def _run(check: Check) -> Finding:
    """One check's surprise must not hide what the others find."""
    try:
        return check()
    except Exception as error:
        logger.exception("A check of the doctor's failed.")
        return failed(f"The check met an unexpected {type(error).__name__}. Attest's log has the details.")
