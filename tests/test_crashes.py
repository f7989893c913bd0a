"""Processes die at random while reviews pour in, and a disk fills up."""

import itertools
import json
import os
import random
import shutil
import signal
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path

import httpx
import pytest
from django.db import connection

from attest.history.log import head
from tests import make
from tests.services import Postgres, Site, wait_until

KILLS = int(os.environ.get("ATTEST_TEST_KILLS", "12"))
DOCUMENTS = [f"page-{number}" for number in range(20)]


@pytest.fixture
def postgres():
    cluster = Postgres()
    yield cluster
    cluster.kill()
    shutil.rmtree(cluster.folder)


@pytest.fixture
def cluster_site(tmp_path, postgres, redis, mailbox):
    rows = "".join(f"{key},ada@example.org,2020-01-01\n" for key in DOCUMENTS)
    (tmp_path / "register.csv").write_text(f"id,owner,reviewed_at\n{rows}")
    with Site(tmp_path, postgres.url, ATTEST_REDIS_URL=redis.url, ATTEST_EMAIL_URL=mailbox.url) as site:
        site.run("import", tmp_path / "register.csv")
        site.run("user", "add", "ada@example.org")
        headers = {"Authorization": f"Bearer {site.token('reviews:write', 'factors:read', user='ada@example.org')}"}
        with httpx.Client(base_url=site.serve("--workers", 2), headers=headers, timeout=60) as site.api:
            yield site


@pytest.mark.services
def test_random_kills_lose_no_acknowledged_review(cluster_site, postgres, redis, tmp_path):
    site, chance, acknowledged, unexpected, done = cluster_site, random.Random(8), [], [], threading.Event()
    worker, _ = site.start("worker"), site.start("beat")

    def review_until_done(name):
        for number in itertools.takewhile(lambda _: not done.wait(0.01), itertools.count()):
            review = {"document": DOCUMENTS[number % 20], "outcome": "still_current", "comment": f"{name} {number}"}
            with suppress(httpx.TransportError):
                answer = site.api.post("/api/v1/reviews", json=review)
                if answer.status_code == 201:
                    acknowledged.append((answer.json()["event"], review["comment"]))
                elif answer.status_code != 503:
                    unexpected.append(answer.text)

    def let_through(count):
        enough = len(acknowledged) + count
        wait_until(lambda: keep_up(site.server) or len(acknowledged) >= enough)

    def kill_web_worker():
        with suppress(ProcessLookupError):
            os.kill(chance.choice(wait_until(lambda: keep_up(site.server) or web_workers(site))), signal.SIGKILL)

    kills = [kill_web_worker, *(partial(restart, process) for process in (worker, redis, postgres))]
    reviewers = [threading.Thread(target=review_until_done, args=[name], daemon=True) for name in "abc"]
    for reviewer in reviewers:
        reviewer.start()
    try:
        for kill in chance.sample(kills * KILLS, KILLS):
            let_through(chance.randint(5, 40))
            kill()
        let_through(10)
    finally:
        done.set()
        for reviewer in reviewers:
            reviewer.join()

    events = [json.loads(line) for line in site.run("export", "history", "--format", "jsonl").stdout.splitlines()]
    assert [(position, events[position]["comment"]) for position, _ in acknowledged] == acknowledged
    assert not unexpected
    rows = [json.loads(line) for line in site.run("export", "register", "--format", "jsonl").stdout.splitlines()]
    latest = {event["document"]: event["reviewed_at"] for event in events if event["kind"] == "review"}
    assert {row["id"]: row["reviewed_at"][:26] for row in rows} == {key: at[:26] for key, at in latest.items()}
    site.run("export", "history", "--format", "bundle", "--output", tmp_path / "history.zip")
    site.run("verify", tmp_path / "history.zip")
    print(f"{KILLS} kills, {len(acknowledged)} reviews acknowledged")


def restart(process):
    process.kill()
    process.start()


def keep_up(server):
    """As a supervisor would: the server gives up when one worker dies twice within seconds."""
    if server.popen.poll() is not None:
        restart(server)


def web_workers(site):
    with suppress(OSError):
        return [pid for pid in site.server.children() if "spawn_main" in Path(f"/proc/{pid}/cmdline").read_text()]


def test_a_full_disk_gives_a_clear_error_and_does_no_damage(transactional_db):
    if connection.vendor != "sqlite":
        pytest.skip("only SQLite can be told that its disk is full")
    before, api = make.lapsed(), make.api("reviews:write", user=make.person())
    # Escaped, this comment is longer than a page of the database.
    start, review = head(), {"document": "handbook", "outcome": "still_current", "comment": "\1" * 9000}
    connection.cursor().execute("VACUUM")
    connection.cursor().execute("PRAGMA max_page_count = 1")
    try:
        answer = api.post("/api/v1/reviews", review, "application/json")
    finally:
        connection.cursor().execute("PRAGMA max_page_count = 1000000000")
    assert (answer.status_code, make.stored("handbook"), head()) == (503, before, start)
    assert "disk is full" in answer.json()["detail"]
    assert api.post("/api/v1/reviews", review, "application/json").status_code == 201
