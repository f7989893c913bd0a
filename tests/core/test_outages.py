"""A database that is frozen, locked or out of connections, met by real web workers and commands."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest
from django.db import OperationalError, connection

from attest.core import outages, suspension
from attest.core.postgresql import watchdog
from attest.history.events import OPERATOR
from attest.history.log import head, writing
from tests import make
from tests.services import Postgres, Process, Site, free_port, wait_until

ADMIN = "root@example.org"
IMPATIENT = "tests.core.impatient"


@pytest.fixture(scope="module")
def postgres():
    cluster = Postgres()
    with psycopg.connect(cluster.url, autocommit=True) as administrator:
        administrator.execute("CREATE ROLE attest LOGIN")
    yield cluster
    cluster.kill()
    shutil.rmtree(cluster.folder)


@pytest.fixture(scope="module")
def served(tmp_path_factory, postgres):
    """Attest's role is no superuser, who could end any session and would be held to no connection limit."""
    with Site(tmp_path_factory.mktemp("site"), postgres.url) as site:
        url = site.env["ATTEST_DATABASE_URL"]
        site.env["ATTEST_DATABASE_URL"] = url.replace("postgres@", "attest@")
        with psycopg.connect(url, autocommit=True) as site.sql:
            site.sql.execute(f"ALTER DATABASE {site.database} OWNER TO attest")
            with serving(site, workers=2):
                yield site


@contextmanager
def serving(site, workers):
    (site.folder / "register.csv").write_text("id,title\nguide,Guide\nlayoffs,Layoffs\n")
    site.run("import", site.folder / "register.csv")
    port = free_port()
    site.url = site.env["ATTEST_BASE_URL"] = f"http://127.0.0.1:{port}"
    command = sys.executable, "-m", "granian", f"--port={port}", f"--workers={workers}", f"{IMPATIENT}:application"
    site.processes.append(Process(*command, port=port, env=site.env, stdout=site.output, stderr=site.output))
    with site.signed_in(ADMIN) as site.web:
        # A new connection each time, so that requests spread over the workers.
        site.web.headers["Connection"] = "close"
        site.web.headers["Authorization"] = f"Bearer {site.token('reviews:write', 'factors:read', user=ADMIN)}"
        yield


def review(site):
    return site.web.post("/api/v1/reviews", json={"document": "guide", "outcome": "still_current"})


def burst(site, count):
    """That many each of a probe, a page and a review, all at once."""
    with ThreadPoolExecutor(3 * count) as pool:
        answers = [pool.submit(site.web.get, path) for path in ["/readyz", "/"] * count]
        answers += [pool.submit(review, site) for _ in range(count)]
        return [answer.result() for answer in answers]


def statuses(answers):
    return {answer.status_code for answer in answers}


def sessions(site):
    return {pid for (pid,) in site.sql.execute("SELECT pid FROM pg_stat_activity WHERE usename = 'attest'")}


@contextmanager
def stopped_import(site, name, stop_with):
    """An import of six documents, which has stopped in or after its second batch of two."""
    table = site.folder / f"{name}.csv"
    table.write_text("id,title\n" + "".join(f"{name}-{number},Page\n" for number in range(6)))
    command = sys.executable, "-m", IMPATIENT, "import", table
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "process_group": 0}
    with subprocess.Popen(command, env=site.env | {"STOP_WITH": stop_with}, **options) as process:
        try:
            assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
            yield process
        finally:
            process.kill()


def resume(process):
    process.send_signal(signal.SIGCONT)
    return "".join(process.communicate(timeout=60))


@pytest.mark.services
def test_a_frozen_database_gives_503_until_it_thaws(served, postgres):
    wait_until(lambda: statuses(burst(served, 3)) == {200, 201})
    with postgres.frozen():
        answers = burst(served, 15)
        assert statuses(answers) == {503}
        assert "cannot be reached" in answers[-1].json()["detail"]
        assert served.web.get("/healthz").status_code == 200
    wait_until(lambda: statuses(burst(served, 3)) == {200, 201})
    wait_until(lambda: not served.web.get("/api/v1/factors?id=guide").json()["stale"])


@pytest.mark.services
def test_a_stopped_import_loses_its_lock_says_so_and_can_be_run_again(served):
    with stopped_import(served, "stopped", "SIGSTOP") as process:
        wait_until(lambda: review(served).status_code == 201)
        assert "This command was suspended" in resume(process)
        assert process.returncode == 1
    assert "4 added" in served.run("import", served.folder / "stopped.csv").stdout


@pytest.mark.services
def test_ctrl_z_stops_an_import_only_after_its_batch(served):
    with stopped_import(served, "paused", "SIGTSTP") as process:
        served.sql.execute("SELECT FROM history_counter FOR UPDATE NOWAIT")
        assert "6 added" in resume(process)


def test_a_stopped_import_on_sqlite_is_named_as_the_cause_and_goes_on_when_resumed(tmp_path):
    if connection.vendor != "sqlite":
        pytest.skip("runs with the suite on SQLite")
    with Site(tmp_path) as site, serving(site, workers=1):
        with stopped_import(site, "stopped", "SIGSTOP") as process:
            answer = review(site)
            assert answer.status_code == 503
            assert "locked by another process" in answer.json()["detail"]
            assert site.web.get("/readyz").status_code == 200
            assert "6 added" in resume(process)
        assert review(site).status_code == 201


@pytest.mark.services
def test_a_lock_that_is_not_attests_is_named_and_left_alone(served):
    with psycopg.connect(served.env["ATTEST_DATABASE_URL"]) as holder:
        holder.execute("SELECT FROM history_counter FOR UPDATE")
        answers = burst(served, 10)[-10:]
        assert statuses(answers) == {503}
        assert all("locked by another process" in answer.json()["detail"] for answer in answers)
        assert holder.execute("SELECT 1").fetchone() == (1,)
    assert review(served).status_code == 201


@pytest.mark.services
def test_long_work_is_left_alone_while_another_writer_waits_for_it(transactional_db, monkeypatch):
    """The waiter is in this process under another's name, so only this process's signs of life protect the holder."""
    monkeypatch.setattr(watchdog, "TICK_SECONDS", 0.05)
    monkeypatch.setattr(suspension, "LIMIT_SECONDS", 1.5)
    make.document()
    time.sleep(0.5)  # the tick that had begun
    params = connection.get_connection_params() | {"application_name": "attest #0123abcd", "autocommit": True}
    with psycopg.connect(**params) as waiter, psycopg.connect(**params) as checker:
        with writing(OPERATOR) as write:
            write.record("import", subject="slow")
            waiting = threading.Thread(target=waiter.execute, args=["SELECT FROM history_counter FOR UPDATE"])
            waiting.start()
            time.sleep(2)
            assert checker.execute(watchdog.END_SUSPENDED_WRITERS, [1.5]).fetchall() == []
            assert waiting.is_alive()
        waiting.join()
    assert head().length == 1


@pytest.mark.services
def test_six_connections_serve_two_workers_after_a_burst(served):
    served.sql.execute("ALTER ROLE attest CONNECTION LIMIT 6")
    try:
        wait_until(lambda: len(sessions(served)) <= 4)
        for answer in burst(served, 12):
            assert answer.is_success or answer.status_code == 503
            if not answer.is_success and answer.url.path != "/readyz":
                assert "allows no more connections" in answer.text or "locked" in answer.text
        wait_until(lambda: len(sessions(served)) <= 4)
        assert statuses(review(served) for _ in range(10)) == {201}
    finally:
        served.sql.execute("ALTER ROLE attest CONNECTION LIMIT -1")


@pytest.mark.services
def test_pages_in_turn_share_a_connection(served):
    def keeps_few_connections():
        opened = set()
        for _ in range(20):
            assert served.web.get("/readyz").status_code == 200
            opened |= sessions(served)
        return len(opened) < 12 and len(sessions(served)) > 2  # each worker's cache has one

    # Just after a shortage, as in the test above, a worker keeps none.
    wait_until(keeps_few_connections, seconds=20)


@pytest.mark.services
def test_running_out_of_connections_is_named(served):
    served.sql.execute("ALTER ROLE attest CONNECTION LIMIT 0")
    try:
        served.sql.execute("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = 'attest'")
        for answer in (served.web.get("/"), review(served)):
            assert answer.status_code == 503
            assert "allows no more connections" in answer.text
    finally:
        served.sql.execute("ALTER ROLE attest CONNECTION LIMIT -1")
    assert review(served).status_code == 201


@pytest.mark.services
@pytest.mark.parametrize("reload", [False, True], ids=["catch-up", "reload after an outage"])
def test_access_ends_within_100_ms_while_the_facts_are_being_read(served, reload):
    def ask(secret):
        """By the fast path, and by the ordinary one."""
        options = {"headers": {"Authorization": f"Bearer {secret}"}, "timeout": 60}
        url = f"{served.url}/api/v1/factors"
        fast = served.web.post(url, json={"ids": ["layoffs"]}, **options)
        return [fast, served.web.get(f"{url}?id=layoffs", **options)]

    def commit(statement):
        """Quicker than starting a command. Each such change is an event, and so moves the head."""
        with served.sql.transaction():
            served.sql.execute(statement)
            served.sql.execute("UPDATE history_counter SET length = length + 1")
        time.sleep(0.1)

    def readers_waiting():
        query = "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = 'history_commit'::regclass"
        return served.sql.execute(query).fetchone()[0]

    secret = served.web.headers["Authorization"].removeprefix("Bearer ")
    wait_until(lambda: not any(answer.json()["stale"] for _ in range(4) for answer in ask(secret)))
    with psycopg.connect(served.env["ATTEST_DATABASE_URL"]) as blocker:
        blocker.execute("LOCK TABLE history_commit")
        if reload:
            others = sessions(served) - {blocker.info.backend_pid}
            served.sql.execute("SELECT pg_terminate_backend(unnest(%s::int[]))", [list(others)])
        else:
            commit("SELECT")
        wait_until(lambda: readers_waiting() == 2)
        assert all(answer.json()["stale"] for answer in ask(secret))

        commit("UPDATE accounts_person SET role = 'member'")
        assert served.web.get("/api/v1/snapshot").status_code == 403
        assert [answer.json()["unknown"] for answer in ask(secret)] == [["layoffs"], ["layoffs"]]

        commit("UPDATE accounts_person SET role = 'admin', is_active = false")
        assert statuses(ask(secret)) == {401}

        commit("UPDATE accounts_person SET is_active = true")
        assert statuses(ask(secret)) == {200}

        commit("UPDATE accounts_token SET revoked_at = now()")
        assert statuses(ask(secret)) == {401}
        commit("UPDATE accounts_token SET revoked_at = NULL")


def test_an_outage_while_reading_the_session_is_503_and_does_not_say_that_nothing_was_saved(db, monkeypatch):
    def fail(*arguments):
        raise OperationalError("server closed the connection unexpectedly")

    client = make.signed_in(make.admin())
    client.raise_request_exception = False
    monkeypatch.setattr(outages, "latest", outages.latest)
    monkeypatch.setattr("django.contrib.sessions.backends.db.SessionStore.load", fail)
    assert client.get("/").status_code == 503
    answer = client.post("/")
    assert answer.status_code == 503
    assert "check whether it was saved" in answer.text
