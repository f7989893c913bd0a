"""Whether the background tasks run, and whether Redis answers and has a Celery worker."""

from django.conf import settings

from attest.background import heartbeats
from attest.background.models import Heartbeat
from attest.doctor.findings import TIMEOUT_SECONDS, Finding, failed, ok, skipped

# All workers answer at once. Nothing says how many there are, so the check always waits this long.
PING_SECONDS = 2


def check_heartbeats() -> Finding:
    if not Heartbeat.objects.exists():
        return failed(f"It has not run yet. {heartbeats.advise()}")

    warnings = heartbeats.list_warnings()
    if warnings:
        return failed(" ".join(warnings))
    return ok("Every task has run on time.")


def check_redis() -> Finding:
    if not settings.REDIS_URL:
        return skipped("ATTEST_REDIS_URL is not set, so `attest serve` runs the background tasks itself.")

    # Late, as every web worker loads this module with the URLs, and needs neither library for anything else.
    import redis

    from attest.celery import app

    try:
        with redis.Redis.from_url(
            settings.REDIS_URL, socket_timeout=TIMEOUT_SECONDS, socket_connect_timeout=TIMEOUT_SECONDS
        ) as client:
            client.ping()
    except ValueError:
        # Its own text may quote the password.
        return failed("ATTEST_REDIS_URL must look like redis://:PASSWORD@HOST:6379/0, the password percent-encoded.")
    except redis.RedisError as error:
        return failed(f"It cannot be used: {str(error).rstrip('.')}. Check that it runs, and ATTEST_REDIS_URL.")

    with app.connection_for_write(settings.REDIS_URL) as connection:
        replies = app.control.ping(timeout=PING_SECONDS, connection=connection) or []
    names = sorted(name for reply in replies for name in reply)
    if not names:
        return failed("It answers, but no worker listens there. Start `attest worker` with the same ATTEST_REDIS_URL.")
    return ok(f"It answers, and these workers listen there: {', '.join(names)}.")
