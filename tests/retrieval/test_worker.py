"""Real web workers: the fast path, and the copy in memory behind it."""

import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from scoring.client import Client, TokenRefused
from tests import services
from tests.conftest import POSTGRES
from tests.services import wait_until

ADMIN = "root@example.org"


class Served:
    def __init__(self, site, *options):
        (table := site.folder / "register.csv").write_text("id,approval_state\nplan,draft\nvpn,retired\nguide,\n")
        site.run("import", table)
        site.run("user", "add", ADMIN, "--role=admin")
        self.site, self.token = site, site.token("factors:read", "reviews:write", user=ADMIN)
        # A new connection each time, so that requests spread over the workers.
        self.http = httpx.Client(
            base_url=f"{site.serve(*options)}/api/v1/",
            headers={"Authorization": f"Bearer {self.token}", "Connection": "close"},
            timeout=30,
        )

    def factors(self, *ids, **options):
        return self.http.post("factors", json={"ids": ids, **options})

    def review(self, outcome):
        return self.http.post("reviews", json={"document": "guide", "outcome": outcome}).json()["revision"]


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    with services.Site(tmp_path_factory.mktemp("site"), POSTGRES) as site:
        yield Served(site)


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("factors", b'{"ids": ["plan#c1", "vpn", "nobody"], "explain": true}', 200),
        ("factors", b'{"ids": ["plan"], "revision": 0}', 200),
        ("rerank", b'{"results": [{"id": "plan", "score": 2}, {"id": "vpn", "score": 1}]}', 200),
        ("rerank", b'{"results": [{"id": "plan", "score": -2}]}', 400),
        ("rerank", b'{"results": [{"id": "plan", "score": NaN}]}', 400),
        ("factors", b'{"ids": ["\xff"]}', 400),
        ("rerank", b'{"results": [{"id": "a", "extra": ' + b"[" * 100_000, 400),
        ("factors", b'{"ids": [' + b'"a",' * 10_000 + b'"a"]}', 400),
        ("factors", b'{"ids": ["' + b"a" * 2_049 + b'"]}', 400),
    ],
    ids=lambda value: str(value)[:50],
)
def test_the_fast_path_answers_as_the_view_does_for_a_chunked_body(worker, path, body, status):
    fast = worker.http.post(path, content=body)
    view = worker.http.post(path, content=iter([body[:5], body[5:]]))
    assert (fast.status_code, fast.json()) == (view.status_code, view.json())
    assert fast.status_code == status


def test_the_usual_request_does_not_enter_django(worker):
    wait_until(lambda: "X-Frame-Options" not in worker.factors("plan").headers)
    assert "X-Frame-Options" in worker.factors("plan", revision=0).headers


def test_clients_that_stall_or_leave_halfway_through_a_body_hold_up_nobody(worker):
    head = f"POST /api/v1/factors HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {worker.token}\r\n"
    slow, *leaving = [socket.create_connection(("127.0.0.1", worker.site.server.port), 30) for _ in range(20)]
    for client in (slow, *leaving):
        client.sendall(head.encode() + b'Content-Length: 17\r\n\r\n{"ids": ')
    assert worker.factors("plan").status_code == worker.http.get("schema").status_code == 200
    for client in leaving:
        client.close()
    with slow:
        slow.sendall(b'["plan"]}')
        assert b'"plan":0.7' in slow.recv(4096)
    assert worker.http.get("factors?id=plan").status_code == 200
    assert "Traceback" not in worker.site.log


def test_a_chunked_body_cannot_enter_the_fast_path_under_a_false_length(worker):
    head = f"POST /api/v1/factors HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {worker.token}\r\n"
    rest = b'Content-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\nb\r\n{"ids": []}\r\n0\r\n\r\n'
    wait_until(lambda: "X-Frame-Options" not in worker.factors("plan").headers)
    with socket.create_connection(("127.0.0.1", worker.site.server.port), 30) as client:
        client.sendall(head.encode() + rest)
        assert b"x-frame-options" in client.recv(4096).lower()


def test_a_body_past_the_limit_is_refused(worker):
    body = b'{"ids": []' + b" " * 2**24 + b"}"
    assert worker.http.post("factors", content=body).status_code == 413


def test_a_worker_shows_its_own_write_at_once(worker):
    for outcome, factor in [("approve", 1.1), ("retire", 0.3)] * 5:
        revision = worker.review(outcome)
        answer = worker.factors("guide").json()
        assert (answer["revision"], answer["factors"]["guide"]) == (revision, factor)


def test_the_fast_path_checks_the_token_its_scope_and_its_revocation(worker):
    def status(secret):
        return worker.http.post("factors", json={"ids": []}, headers={"Authorization": f"Bearer {secret}"}).status_code

    assert (status("attest_wrong"), status(worker.site.token("history:read"))) == (401, 403)
    secret = worker.site.run("token", "create", "search", "--scope", "factors:read").stdout.strip()
    assert status(secret) == 200
    worker.site.run("token", "revoke", "search")
    time.sleep(0.1)
    assert status(secret) == 401


def test_a_members_token_leaves_the_fast_path_and_the_client_shows_the_remedy(worker):
    (table := worker.site.folder / "wiki.csv").write_text("id,title\nlayoffs,Layoffs\n")
    worker.site.run("import", table)
    worker.site.run("user", "add", "ada@example.org")
    secret = worker.site.token("factors:read", user="ada@example.org")

    assert worker.factors("layoffs").json()["unknown"] == []
    for _ in range(5):
        answer = worker.http.post("factors", json={"ids": ["layoffs"]}, headers={"Authorization": f"Bearer {secret}"})
        assert answer.json()["unknown"] == ["layoffs"]
    with Client(worker.site.url, secret) as client, pytest.raises(TokenRefused, match="service token"):
        client.factors(["plan"])


@pytest.mark.services
def test_every_worker_shows_a_review_within_100_ms_and_at_once_with_min_revision(site):
    workers = Served(site, "--workers=3")
    for outcome in ["approve", "retire"] * 3:
        revision = workers.review(outcome)
        assert {workers.factors(min_revision=revision).json()["revision"] for _ in range(6)} == {revision}
        revision = workers.review("return_to_draft")
        time.sleep(0.1)
        answers = [workers.factors().json() for _ in range(6)]
        assert all(answer["revision"] == revision or answer["stale"] for answer in answers)


@pytest.mark.services
def test_factors_are_served_while_the_database_hangs_or_is_gone(tmp_path, request):
    postgres = services.Postgres()
    request.addfinalizer(lambda: (postgres.kill(), shutil.rmtree(postgres.folder)))

    def served_from_memory():
        answer = wait_until(lambda: (latest := worker.factors("plan").json())["stale"] and latest)
        assert answer["factors"] == worker.http.get("factors?id=plan").json()["factors"] == {"plan": 0.7}
        assert worker.http.get("snapshot").json()["stale"]
        assert httpx.get(f"{site.url}/healthz").status_code == 200
        assert worker.factors(revision=answer["revision"]).status_code == 200
        assert worker.factors(revision=0).status_code == worker.factors(min_revision=99).status_code == 503

    with services.Site(tmp_path, postgres.url) as site, ThreadPoolExecutor(30) as pool:
        worker = Served(site)
        site.run("user", "add", "ada@example.org")
        member = {"Authorization": f"Bearer {site.token('factors:read', user='ada@example.org')}"}
        assert not worker.http.get("factors", headers=member).json()["stale"]
        assert not worker.factors().json()["stale"]
        with postgres.frozen():
            others = [pool.submit(worker.http.get, "documents") for _ in range(20)]
            others += [pool.submit(worker.http.get, "factors?id=plan", headers=member) for _ in range(10)]
            served_from_memory()
            assert {other.result().status_code for other in others[:20]} == {503}
        wait_until(lambda: not worker.factors().json()["stale"])
        postgres.kill()
        served_from_memory()
        postgres.start()
        wait_until(lambda: not worker.factors().json()["stale"])
