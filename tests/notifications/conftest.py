from datetime import UTC, datetime, timedelta

import pytest

from tests.notifications.servers import Server, Slack, Teams


@pytest.fixture
def later(time_machine):
    """Starts the clock on a Wednesday at noon. `later(days=2)` moves it on."""
    time_machine.move_to(datetime(2026, 3, 4, 12, tzinfo=UTC))
    return lambda **span: time_machine.shift(timedelta(**span))


@pytest.fixture
def loopback_allowed(settings):
    settings.PRIVATE_HOSTS = ["127.0.0.1"]


@pytest.fixture
def slack(settings, loopback_allowed):
    with Slack() as server:
        settings.SLACK_API_URL, settings.SLACK_BOT_TOKEN = f"{server.url}/api", server.token
        yield server


@pytest.fixture
def teams(loopback_allowed):
    with Teams() as server:
        yield server


@pytest.fixture
def receiver(loopback_allowed):
    with Server() as server:
        yield server
