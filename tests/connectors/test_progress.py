from datetime import timedelta
from types import SimpleNamespace

import pytest
import time_machine
from click.testing import CliRunner
from django.utils import timezone

from attest.connectors import commands, http, syncing
from attest.imports import progress, runner
from attest.imports.batch import Batch
from attest.imports.models import Source
from tests.connectors.steps import connect, documents, sync

PAGE = "/sources/source?name=wiki"


@pytest.fixture
def every_count(monkeypatch):
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_COUNTS", 0)


def test_the_terminal_counts_what_is_listed_and_says_why_it_waits(tenant, every_count):
    connect(tenant)
    tenant.fail_later_pages(429, times=1, **{"Retry-After": "90"})
    with time_machine.travel("2027-01-02T10:00:00Z", tick=False):
        lines = CliRunner().invoke(commands.sync).stderr.splitlines()
    (wait,) = [line for line in lines if "Waiting" in line]
    assert "listed" in wait
    assert wait.endswith(": 2. 127.0.0.1 limits how often Attest may ask. Waiting until 10:01:30 UTC.")
    assert "wiki: Saving 5 records" in lines


def test_the_page_shows_the_count_and_the_wait_while_they_last(admin, cloud, monkeypatch):
    connect(cloud)
    cloud.fail_later_pages(503, times=1)
    pages = []
    monkeypatch.setattr(http, "time", SimpleNamespace(sleep=lambda seconds: pages.append(admin.get(PAGE).text)))
    sync()
    assert "Pages listed: 2. 127.0.0.1 is not available. Waiting until" in pages[0]
    assert "Waiting until" not in admin.get(PAGE).text


def test_a_sync_that_has_not_begun_says_why(admin, cloud, settings):
    settings.REDIS_URL = "redis://127.0.0.1"
    connect(cloud)
    assert "usually takes it up" in admin.get(PAGE).text
    Source.objects.update(due_at=timezone.now() - timedelta(minutes=1))
    assert "No worker has taken it up. Check that <code>attest worker</code>" in admin.get("/sources").text
    Source.objects.create(name="other", kind="git", lease="x", leased_until=timezone.now() + syncing.LEASE)
    assert "“other” is being synced" in admin.get(PAGE).text


def test_a_run_that_holds_the_source_is_described_and_so_is_its_silence(cloud, monkeypatch):
    monkeypatch.setattr(commands, "MAX_WAIT_SECONDS", 0)
    connect(cloud)
    Source.objects.update(lease="x", leased_until=timezone.now() + timedelta(seconds=29), progress="Pages listed: 9")
    done = CliRunner().invoke(commands.sync)
    assert "wiki: another process is syncing it. Pages listed: 9. It was last heard from at" in done.stderr
    assert done.exit_code == 1


def test_the_command_outlasts_the_lease_of_a_killed_process(cloud):
    connect(cloud)
    Source.objects.update(lease="killed", leased_until=timezone.now() + timedelta(seconds=0.3))
    done = CliRunner().invoke(commands.sync)
    assert (done.exit_code, len(documents())) == (0, 5)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((200, b"<h1>Down for Maintenance</h1><a>Log in</a>", {}), "a maintenance page"),
        ((200, b'<form><input type="password"></form>', {}), "a sign-in page"),
        ((200, "<p>Überarbeitung</p>".encode("latin-1"), {}), "a web page"),
        ((200, b"503 Service Unavailable", {}), "a web page"),
        ((200, b"", {}), "an empty answer"),
        ((200, b'{"type": "kno', {}), "cut off"),
        ((200, b'{"type": 1}', {}), "as its API should"),
        ((302, b"", {"Location": "/login.action?next=x"}), "redirects to a sign-in page"),
        ((503, b"<html>", {}), "down for maintenance"),
    ],
)
def test_a_failure_is_told_in_plain_words(cloud, answer, words):
    connect(cloud)
    cloud.trouble = lambda request: answer
    error = sync().error
    assert words in error and "JSON" not in error
    assert error.endswith(". Nothing was changed.")


def test_a_failure_halfway_through_saving_does_not_claim_that_nothing_changed(cloud, monkeypatch):
    connect(cloud)
    monkeypatch.setattr(runner, "BATCH", 2)
    save = Batch.save
    monkeypatch.setattr(Batch, "save", lambda batch: 1 / 0 if documents() else save(batch))
    error = sync().error
    assert "came in before this are saved" in error and "Nothing was changed" not in error
    assert len(documents()) == 2
