"""The client behind a gateway that misbehaves, across forks, and against a server that was restored from a copy."""

import asyncio
import os
import shutil
import signal
import threading
import time
from contextlib import ExitStack, suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from django.db import OperationalError, transaction

from attest.accounts.actions import tokens
from attest.accounts.models import Token
from attest.documents.state import DocumentState
from attest.history.events import OPERATOR
from attest.retrieval import cache as cache_module
from scoring import replica
from scoring.client import Client, TokenRefused, TooManyFlags, Unreachable
from scoring.scorer import Scorer
from tests import make, services
from tests.services import wait_until

PROBLEM = "application/problem+json"
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


class Gateway(ThreadingHTTPServer):
    """A proxy that adds a charset to media types. It answers with `page` if that is set, and drips if told to."""

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), Relay)
        self.upstream = httpx.Client(base_url=upstream)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.page = None
        self.drip = None  # "head" or "body"
        self.rewrite = bytes
        self.paths = []


class Relay(BaseHTTPRequestHandler):
    def do_GET(self):
        gateway = self.server
        page = gateway.page
        gateway.paths.append(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, body = page or self.forward(sent)

        lines = [f"HTTP/1.0 {status} -", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
        with suppress(OSError):
            for name, part in [("head", "\r\n".join(lines).encode()), ("body", body)]:
                while part and gateway.drip == name:
                    self.wfile.write(part[:1])
                    part = part[1:]
                    time.sleep(0.1)
                self.wfile.write(part)

    do_POST = do_GET

    def forward(self, sent):
        headers = {name: self.headers[name] for name in ("Authorization", "Content-Type")}
        answer = self.server.upstream.request(self.command, self.path, headers=headers, content=sent)
        media_type = answer.headers.get("Content-Type", "").title()
        return (
            answer.status_code,
            {"Content-Type": f"{media_type} ; charset=utf-8"},
            self.server.rewrite(answer.content),
        )

    def log_message(self, *arguments):
        pass


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def start_gateway(stack, upstream):
    gateway = stack.enter_context(Gateway(upstream))
    threading.Thread(target=gateway.serve_forever, args=[0.01]).start()
    stack.callback(gateway.shutdown)
    stack.callback(setattr, gateway, "drip", None)
    return gateway


@pytest.fixture
def gateway(live_server, stack):
    make.documents(DocumentState(id="draft", approval_state="draft"), DocumentState(id="old", approval_state="retired"))
    return start_gateway(stack, live_server.url)


@pytest.fixture
def connect(gateway, stack):
    token = tokens.create("search", ["factors:read"], actor=OPERATOR)
    return lambda **options: stack.enter_context(Client(gateway.url, token, **{"refresh_seconds": 0.02} | options))


def is_true_in_a_child(check):
    pid = os.fork()
    if not pid:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(20)
            os._exit(0 if check() else 1)
        finally:
            os._exit(2)
    return os.waitpid(pid, 0)[1] == 0


def pause_in(monkeypatch, stack, owner, name):
    """The first thread to call that method stays in it until the test ends. Returns an event for its arrival."""
    arrived, released = threading.Event(), threading.Event()
    method = getattr(owner, name)

    def paused(*arguments):
        result = method(*arguments)
        if not arrived.is_set():
            arrived.set()
            released.wait()
        return result

    monkeypatch.setattr(owner, name, paused)
    stack.callback(released.set)
    return arrived


def test_a_child_answers_though_its_parents_threads_held_every_lock(connect, monkeypatch, stack):
    attest = connect()
    attest.factors([])
    scoring = pause_in(monkeypatch, stack, Scorer, "score")
    threading.Thread(target=attest.factors, args=[["old"]]).start()
    assert scoring.wait(20)

    def answers():
        with attest:
            answer = attest.factors(["old"])
            return (answer.retired, answer.stale, attest.factors([], revision=0).revision) == (["old"], False, 0)

    inner = attest._replica
    with inner.usage._lock, inner._start_lock, inner._connection._lock, inner._closing._cond, inner._refreshed._cond:
        assert is_true_in_a_child(answers)


def test_a_child_finishes_a_half_made_change_without_the_server(connect, gateway, monkeypatch, stack):
    attest = connect()
    attest.factors(["draft"])
    halfway = pause_in(monkeypatch, stack, attest._replica.snapshot.index, "forget")
    make.documents(DocumentState(id="draft", approval_state="retired"), DocumentState(id="old", approval_state="draft"))
    assert halfway.wait(20)
    gateway.page = 503, {}, b""

    def answers():
        answer = attest.factors(["draft", "old"])
        return (answer.factors, answer.revision, answer.stale) == ({"draft": 0.3, "old": 0.7}, 2, True)

    assert is_true_in_a_child(answers)


PAGES = [
    (429, PROBLEM, b'{"title": "Too Many Requests"}'),
    (429, PROBLEM, b'{"detail": "Slow down.", "field": null}'),
    (404, PROBLEM, b'{"detail": "No route."}'),
    (408, PROBLEM, b'{"detail": "Too slow."}'),
    (400, PROBLEM, b'{"detail": {"code": 7}}'),
    (401, PROBLEM, b"[]"),
    (403, PROBLEM, b'{"detail": "\xff"}'),
    (403, PROBLEM, b'{"a": ' + b"[" * 200_000),
    (410, PROBLEM, b""),
    (401, "text/html", b"<h1>Sign in</h1>"),
    (302, "text/html", b""),
    (502, PROBLEM, b'{"detail": "No upstream."}'),
    (200, "text/html", b"<h1>Maintenance</h1>"),
    (200, "application/json", b"{}"),
    (204, "application/json", b""),
]


def test_no_error_page_refuses_a_request_or_ends_the_thread(connect, gateway):
    attest = connect()
    attest.factors([])
    follower = attest._replica._thread
    for status, media_type, body in PAGES:
        gateway.page = status, {"Content-Type": media_type, "Retry-After": "soon"}, body
        gateway.paths.clear()
        with pytest.raises(Unreachable):
            attest.factors(["old"], revision=0)
        answer = attest.factors(["old"], min_revision=9)
        assert (answer.retired, answer.stale) == (["old"], True)
        wait_until(lambda: any("snapshot" in path for path in gateway.paths))

    gateway.page = None
    make.document("later")
    wait_until(lambda: attest.find("later") and not attest.factors([]).stale)
    assert follower.is_alive()


def test_counts_that_a_gateway_turns_away_do_not_end_the_thread(connect, gateway, monkeypatch):
    monkeypatch.setattr(replica, "REPORT_EVERY_SECONDS", 0)
    forward = Relay.forward
    page = 429, {"Content-Type": PROBLEM}, b"{}"
    monkeypatch.setattr(Relay, "forward", lambda relay, sent: page if sent else forward(relay, sent))
    attest = connect()
    attest.factors(["old"])
    follower = attest._replica._thread
    wait_until(lambda: "/api/v1/usage" in gateway.paths[:-1])
    assert follower.is_alive() and not attest.factors([]).stale


def test_it_stays_away_for_as_long_as_retry_after_says(connect, gateway):
    gateway.page = 429, {"Retry-After": "30"}, b""
    attest = connect()
    assert attest.factors(["old"], min_revision=1).stale
    time.sleep(0.2)
    assert gateway.paths == ["/api/v1/snapshot"]

    for header, seconds in [(formatdate(time.time() + 100, usegmt=True), 100), ("1e99", 600), ("nan", 0), ("-5", 0)]:
        gateway.page = 429, {"Retry-After": header}, b""
        with pytest.raises(TooManyFlags) as refusal:
            attest.flag("old")
        assert refusal.value.retry_after == pytest.approx(seconds, rel=0.1)


def test_a_revoked_token_is_refused_though_a_proxy_adds_a_charset(connect):
    attest = connect()
    assert not attest.factors([]).stale
    tokens.revoke("search", Token.objects.all(), actor=OPERATOR)
    with pytest.raises(TokenRefused):
        wait_until(lambda: attest.factors([]).stale)


@pytest.mark.parametrize("part", ["head", "body"])
def test_the_timeout_bounds_every_wait_and_the_snapshot_loads_afterwards(connect, gateway, part):
    gateway.drip = part  # which takes over 7 s
    attest = connect(timeout=0.2)

    async def ask_at_once():
        calls = [attest.afactors(["old"], min_revision=1) for _ in range(100)]
        return await asyncio.gather(
            *calls, attest.afactors([], revision=0), attest.aflag("old"), return_exceptions=True
        )

    started = time.monotonic()
    *answers, replayed, flagged = asyncio.run(ask_at_once())
    assert all(answer.stale and answer.factors == {"old": 1} for answer in answers)
    assert isinstance(replayed, Unreachable) and isinstance(flagged, Unreachable)
    with pytest.raises(Unreachable, match="No whole answer"):
        attest.factors([], revision=0)
    assert time.monotonic() - started < 3

    gateway.drip = None
    wait_until(lambda: attest.factors(["old"]).retired)
    assert gateway.paths.count("/api/v1/snapshot") == 1


def test_while_a_refresh_drips_answers_are_stale_and_closing_does_not_hang(connect, gateway):
    attest = connect(timeout=0.2)
    wait_until(lambda: not attest.factors([]).stale)
    gateway.drip = "body"
    wait_until(lambda: attest.factors([]).stale, seconds=3)

    started = time.monotonic()
    attest.close()
    assert time.monotonic() - started < 3


def test_the_thread_gives_up_an_answer_that_is_stuck(connect, gateway, monkeypatch):
    monkeypatch.setattr(replica, "PATIENCE_SECONDS", 0.2)
    gateway.drip = "body"
    connect(timeout=0.2).factors([])
    wait_until(lambda: len(gateway.paths) > 1, seconds=5)


def test_it_follows_a_server_that_does_not_say_when_revisions_were_committed(connect, gateway):
    gateway.rewrite = lambda body: body.replace(b'committed_at"', b'unknown"')
    attest = connect()
    attest.factors([])
    make.document("later")
    wait_until(lambda: attest.find("later"))
    assert gateway.paths.count("/api/v1/snapshot") == 1


def test_it_reloads_when_behind_level_with_or_ahead_of_a_server_restored_from_a_file_copy(tmp_path, stack):
    site = stack.enter_context(services.Site(tmp_path))
    (table := tmp_path / "register.csv").write_text("id\nvpn\nguide\n")
    site.run("import", table)
    site.run("user", "add", "root@example.org", "--role=admin")
    token = site.token("factors:read", "reviews:write", user="root@example.org")
    shutil.copytree(tmp_path / "data", tmp_path / "copy")
    api = stack.enter_context(httpx.Client(headers={"Authorization": f"Bearer {token}"}, timeout=60))

    def review(document, outcome):
        return api.post(f"{site.url}/api/v1/reviews", json={"document": document, "outcome": outcome}).json()[
            "revision"
        ]

    gateway = start_gateway(stack, site.serve())
    behind, level, ahead = clients = [stack.enter_context(Client(gateway.url, token, timeout=60)) for _ in range(3)]
    lost_reviews = [("vpn", "approve"), ("guide", "approve"), ("guide", "retire")]
    for client, (document, outcome) in zip(clients, lost_reviews, strict=True):
        review(document, outcome)
        assert client.factors(["vpn"]).factors == {"vpn": 1.1}
        client.close()
        if client is level:
            etag = api.get(f"{site.url}/api/v1/factors?id=vpn").headers["ETag"]

    site.server.kill()
    shutil.rmtree(tmp_path / "data")
    shutil.copytree(tmp_path / "copy", tmp_path / "data")
    gateway.upstream.base_url = site.serve()
    review("vpn", "retire")
    revision = review("guide", "return_to_draft")
    assert [client._replica.snapshot.revision - revision for client in (behind, level, ahead)] == [-1, 0, 1]

    for client in clients:
        answer = client.factors(["vpn", "guide"])
        assert (answer.factors, answer.stale) == ({"vpn": 0.3, "guide": 0.7}, False)
    assert api.get(f"{site.url}/api/v1/factors?id=vpn", headers={"If-None-Match": etag}).status_code == 200


@pytest.mark.django_db
@pytest.mark.parametrize("later_writes", [0, 1, 2])
def test_a_workers_cache_reloads_from_a_database_that_comes_back_restored(later_writes, monkeypatch):
    def fail():
        raise OperationalError

    cache = cache_module.Cache()
    with transaction.atomic():
        make.document("vpn", approval_state="draft")
        make.document("lost")
        cache._poll(0)
        transaction.set_rollback(True)

    with monkeypatch.context() as patch:
        patch.setattr(cache.tokens, "read", fail)
        patch.setattr(cache_module.connection, "close", lambda: None)
        cache._poll(1)

    make.document("vpn", approval_state="retired")
    for number in range(later_writes):
        make.document(f"later-{number}")
    cache._poll(2)
    assert cache.snapshot.index.find("vpn").retired and not cache.snapshot.index.find("lost")
