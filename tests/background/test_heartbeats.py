import socket
from contextlib import suppress
from datetime import timedelta

import pytest
import time_machine
from click.testing import CliRunner
from django.utils import timezone

from attest.background import commands, heartbeats
from attest.background.models import Heartbeat
from tests import make

pytestmark = pytest.mark.django_db


def later(**span):
    return time_machine.travel(timezone.now() + timedelta(**span))


def run(task="deliver", seconds=10, work=lambda: None):
    with suppress(ZeroDivisionError), heartbeats.recording(task, timedelta(seconds=seconds)):
        work()


@pytest.mark.parametrize(("redis_url", "advice"), [("", "`attest serve`"), ("set", "`attest beat`")])
def test_admins_metrics_and_the_health_check_tell_when_nothing_runs(settings, redis_url, advice):
    settings.REDIS_URL = redis_url
    admin = make.signed_in(make.admin())
    api = make.api("metrics:read")
    run()
    run("forget_expired", seconds=6 * 3600)
    assert "Background work" not in admin.get("/").text
    assert "attest_tasks_stalled 0.0" in api.get("/metrics").text
    assert CliRunner().invoke(commands.tasks).exit_code == 0

    with later(minutes=6):
        (warning,) = heartbeats.list_warnings()
        assert advice in warning
        assert "Background work is not running" in admin.get("/").text
        assert "attest_tasks_stalled 1.0" in api.get("/metrics").text
        assert CliRunner().invoke(commands.tasks).exit_code == 1


def test_a_worker_that_never_came_is_missed(settings):
    settings.REDIS_URL = "set"
    assert "has not run yet" in heartbeats.list_warnings()[0]
    assert CliRunner().invoke(commands.tasks).exit_code == 1


def test_a_task_that_always_fails_is_named_with_its_host_until_it_succeeds():
    run(work=lambda: 1 / 0)
    assert not heartbeats.list_warnings()
    with later(minutes=6):
        run(work=lambda: 1 / 0)
        (warning,) = heartbeats.list_warnings()
        assert "“deliver” fails or hangs" in warning and socket.gethostname() in warning
        run()
        assert not heartbeats.list_warnings()


def test_a_task_that_no_longer_starts_is_named_until_it_is_forgotten():
    run("removed")
    with later(minutes=6):
        run()
        assert "“removed” has not started since" in heartbeats.list_warnings()[0]
        heartbeats.forget_all_but(["deliver"])
        assert not heartbeats.list_warnings()


def test_a_heartbeat_from_a_clock_that_was_ahead_hides_no_stall():
    with later(days=365):
        run()
    assert "is not running" in heartbeats.list_warnings()[0]
    run()
    assert not heartbeats.list_warnings()
    assert Heartbeat.objects.get().expected_by < timezone.now() + timedelta(hours=1)


def test_a_frequent_task_does_not_write_at_each_run(django_assert_num_queries):
    run()
    with time_machine.travel(Heartbeat.objects.get().finished_at), django_assert_num_queries(1):
        run()
