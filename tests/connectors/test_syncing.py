from datetime import timedelta

import pytest
import time_machine
from click.testing import CliRunner
from django.db import connection
from django.utils import timezone

from attest.connectors import actions, commands, http, syncing, tasks
from attest.history.events import OPERATOR
from attest.imports import runs
from attest.imports.models import Source, SourceRun
from tests import services
from tests.connectors import tenants
from tests.connectors.steps import connect, documents, sync, sync_on_schedule, synced


def later(**span):
    return time_machine.travel(timezone.now() + timedelta(**span))


@pytest.fixture
def midway(monkeypatch):
    """Calls a function before each request that a run makes, in the run's own thread."""

    def arrange(step):
        get = http.ApiClient.get
        monkeypatch.setattr(http.ApiClient, "get", lambda *given, **more: [step(), get(*given, **more)][1])

    return arrange


def test_the_sweep_syncs_a_source_when_it_is_due(cloud):
    connect(cloud)
    tasks.sync_due_sources()
    cloud.put(106, title="New")
    tasks.sync_due_sources()
    assert len(documents()) == 5
    with later(minutes=61):
        tasks.sync_due_sources()
    assert len(documents()) == 6


def test_a_source_without_a_schedule_waits_to_be_asked(cloud):
    synced(cloud, schedule=0)
    with later(days=30):
        tasks.sync_due_sources()
        assert (cloud.requests, runs.list_warnings()) == ([], [])
        actions.request_sync("wiki")
        tasks.sync_due_sources()
    assert cloud.requests


def test_a_second_scheduler_leaves_a_running_sync_alone(cloud, midway):
    connect(cloud)
    others = []
    midway(lambda: others.extend([sync(), tasks.sync_due_sources()]))
    tasks.sync_due_sources()
    assert (set(others), SourceRun.objects.count()) == ({None}, 1)


def test_the_lease_of_a_killed_run_expires(cloud):
    connect(cloud)
    Source.objects.update(lease="killed", leased_until=timezone.now() + syncing.LEASE)
    assert sync() is None
    with later(seconds=61):
        tasks.sync_due_sources()
    assert len(documents()) == 5


def test_removing_a_source_stops_its_run(cloud, midway):
    connect(cloud)
    midway(lambda: actions.remove("wiki", actor=OPERATOR, remove_documents=False))
    assert (sync(), documents(), SourceRun.objects.count()) == (None, {}, 0)


@pytest.mark.django_db(transaction=True)
def test_no_request_is_made_inside_a_transaction(cloud, midway):
    connect(cloud)
    inside = []
    midway(lambda: inside.append(connection.in_atomic_block))
    sync()
    assert set(inside) == {False}


def test_admins_hear_of_a_failure_until_a_run_is_good(cloud, django_assert_num_queries):
    synced(cloud)
    good = runs.last_good_syncs()
    cloud.fail_later_pages(500)
    sync()
    with django_assert_num_queries(1):
        (sentence,) = runs.list_warnings()
    assert sentence.startswith("The source “wiki” could not be synced. 127.0.0.1 answered 500")
    assert runs.last_good_syncs() == good
    cloud.fail_later_pages(500, times=0)
    sync()
    assert not runs.list_warnings()
    assert runs.last_good_syncs()["wiki"] > good["wiki"]
    with later(hours=4):
        assert "is overdue. No worker has taken it up." in runs.list_warnings()[0]


def test_a_daily_source_is_tried_again_within_an_hour_of_an_unforeseen_error(cloud, midway):
    connect(cloud, schedule=1440)
    midway(lambda: 1 / 0)
    assert "on our side" in sync().error
    assert Source.objects.get().due_at <= timezone.now() + timedelta(hours=1)


def test_a_changed_secret_key_asks_for_the_secret_again(cloud, settings):
    connect(cloud)
    settings.SECRET_KEY = "another"
    assert "Enter it again" in sync().error


def test_quiet_runs_push_out_no_other_and_old_runs_go(cloud):
    synced(cloud)
    for _ in range(3):
        sync_on_schedule()
    assert [bool(run.result) for run in SourceRun.objects.order_by("pk")] == [True, False]
    for _ in range(30):
        runs.record_run("wiki", OPERATOR, error="Down.")
    assert SourceRun.objects.count() == runs.RUNS_KEPT


def test_the_command_reports_each_source_and_fails_if_one_does(cloud):
    def run(*names):
        return CliRunner().invoke(commands.sync, names)

    assert "No source is connected" in run().stderr
    connect(cloud)
    done = run()
    assert (done.exit_code, done.stdout) == (0, "wiki: 5 added; 0 reviews; 0 problems\n")
    cloud.fail_later_pages(500)
    done = run("wiki")
    assert (done.exit_code, done.stdout) == (1, "")
    assert "answered 500" in done.stderr
    assert "Connected: wiki" in str(run("typo").exception)


@pytest.mark.services
def test_two_beats_and_a_worker_sync_a_source_once(site, redis):
    site.env |= {"ATTEST_REDIS_URL": redis.url, "ATTEST_PRIVATE_HOSTS": "127.0.0.1"}
    site.serve()
    with tenants.Cloud() as cloud, site.signed_in() as browser:
        form = cloud.settings | {"name": "wiki", "secret": tenants.SECRET, "schedule": 60}
        browser.post("/sources/connect?kind=confluence_cloud", data=form)
        for command in ("worker", "beat", "beat"):
            site.start(command)
        services.wait_until(lambda: "5 added" in browser.get("/sources").text, 90)
        assert len([one for one in cloud.requests if one.route.endswith("/pages") and "cursor" not in one.query]) == 1
        assert site.run("sync").stdout.startswith("wiki: 0 added, 5 unchanged")
    assert tenants.SECRET not in site.log
