import threading

import pytest

from attest.background import threads
from tests.services import wait_until


@pytest.fixture(autouse=True)
def two_places(monkeypatch):
    monkeypatch.setattr(threads, "_slots", None)
    monkeypatch.setattr(threads, "stopping", threading.Event())
    monkeypatch.setattr(threads, "STOP_SECONDS", 0.05)
    threads.enable(2)


@pytest.fixture
def release():
    event = threading.Event()
    yield event
    event.set()
    wait_until(lambda: not threads._running)


def test_slow_work_does_not_pile_up_and_a_full_queue_holds_up_no_other(release):
    begun = []
    for name in "aabbcc":
        threads.start(name, lambda name=name: (begun.append(name), release.wait()), queue="syncs")
    wait_until(lambda: len(begun) == 2)
    threads.start("upload", lambda: begun.append("upload"), queue="uploads")
    wait_until(lambda: "upload" in begun)
    assert len(begun) == 3

    release.set()
    wait_until(lambda: not threads._running)
    assert sorted(begun) == ["a", "b", "c", "upload"]


def test_work_that_failed_is_logged_and_starts_again(caplog):
    for _ in range(3):
        threads.start("a", lambda: 1 / 0, queue="syncs")
        wait_until(lambda: not threads._running)
    assert caplog.text.count("Background work failed: a.") == 3


def test_stopping_cleans_up_after_work_that_hangs_and_starts_no_more(release):
    steps = []

    def hang():
        with threads.on_stop(lambda: steps.append("cleaned up")):
            steps.append("begun")
            release.wait()

    threads.start("a", hang)
    wait_until(lambda: steps)
    threads.stop()
    threads.start("b", hang)
    wait_until(lambda: steps == ["begun", "cleaned up"])
    assert list(threads._running) == ["a"]
