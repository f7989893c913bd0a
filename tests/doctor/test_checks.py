"""Each check, against a server that is set up wrongly in one way."""

import re
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from oidc_provider_mock import run_server_in_thread

from attest.accounts.auth.provider import Provider
from attest.doctor import base_url, examination, messaging, sign_in, sources, workers
from attest.doctor.findings import ok
from attest.imports.models import Source
from tests import make
from tests.connectors import tenants
from tests.connectors.steps import connect
from tests.notifications.servers import Slack
from tests.services import free_port

pytestmark = pytest.mark.django_db


def said(finding):
    return f"{finding.verdict}: {finding.text}"


@contextmanager
def proxy(answer):
    """A server whose `answer(path)` gives the status, the headers and the body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = answer(self.path)
            self.send_response_only(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (lambda path: (301, {"Location": path}, b""), r"failed: .* X-Forwarded-Proto"),
        (lambda path: (302, {"Location": "https://sso.example/in?x=1"}, b""), r"failed: .* https://sso.example/in\. "),
        (lambda path: (401, {}, b""), r"warning: .* sign-in of its own"),
        (lambda path: (502, {}, b"Bad Gateway"), r"failed: .* answered 502"),
        (lambda path: (200, {}, b"<html>Welcome to nginx\xff"), r"failed: .* not as this version of Attest"),
    ],
)
def test_a_proxy_that_does_not_pass_the_request_on(settings, answer, expected):
    with proxy(answer) as settings.BASE_URL:
        assert re.match(expected, said(base_url.check()))


@pytest.mark.parametrize(
    ("proxies", "forwarded", "expected"),
    [(1, "203.0.113.9", "ok: "), (0, "203.0.113.9", "Set ATTEST_PROXIES to 1"), (1, "", "fewer proxies")],
)
def test_the_number_of_proxies_is_compared_with_the_setting(settings, client, proxies, forwarded, expected):
    settings.PROXIES = proxies

    def pass_on(path):
        return 200, {}, client.get(path, headers={"X-Forwarded-For": forwarded}).content

    with proxy(pass_on) as settings.BASE_URL:
        assert expected in said(base_url.check())


def test_mail_is_tried_as_far_as_the_recipient_and_sent_only_when_asked(mailbox):
    make.admin("root@example.org")
    assert said(messaging.check_mail("")).startswith("ok: ")
    assert not mailbox.messages

    assert said(messaging.check_mail("ada@example.org")).startswith("ok: ")
    assert [message["To"] for message in mailbox.messages] == ["ada@example.org"]


@pytest.mark.parametrize("test_address", ["", "root@example.org"])
@pytest.mark.parametrize(
    ("reply", "verdict"), [("554 5.7.1 Relay access denied", "failed"), ("550 5.1.1 User unknown", "warning")]
)
def test_a_mail_servers_refusal_is_quoted(mailbox, test_address, reply, verdict):
    make.admin("root@example.org")

    async def refuse(*arguments):
        return reply

    mailbox.handle_RCPT = refuse
    finding = messaging.check_mail(test_address)
    assert finding.verdict == verdict
    assert reply in finding.text


def test_a_mail_server_that_is_away_or_silent_fails(mailbox, settings, monkeypatch):
    mailbox.stop()
    assert "Check ATTEST_EMAIL_URL" in messaging.check_mail("").text

    monkeypatch.setattr(messaging, "TIMEOUT_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", mailbox.port)):
        assert "timed out" in messaging.check_mail("").text


def test_slacks_token_is_tried(settings):
    with Slack() as slack:
        settings.PRIVATE_HOSTS = ["127.0.0.1"]
        settings.SLACK_API_URL = f"{slack.url}/api"
        settings.SLACK_BOT_TOKEN = slack.token
        assert messaging.check_slack().verdict == "ok"

        settings.SLACK_BOT_TOKEN = "xoxb-old"
        assert "ATTEST_SLACK_BOT_TOKEN" in said(messaging.check_slack())


def test_a_wrong_issuer_and_a_wrong_client_secret_are_told_apart(settings, monkeypatch):
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    with run_server_in_thread(require_client_registration=True) as server:
        issuer = f"http://127.0.0.1:{server.server_port}"
        registration = {"redirect_uris": [f"{settings.BASE_URL}/sign-in/oidc/callback"]}
        client = httpx.post(f"{issuer}/oauth2/clients", json=registration).json()

        def check(issuer=issuer, secret=client["client_secret"]):
            provider = Provider(issuer=issuer, client_id=client["client_id"], client_secret=secret)
            return said(sign_in.check_provider(provider))

        assert check().startswith("ok: ")
        assert "does not accept ATTEST_OIDC_CLIENT_ID" in check(secret="expired")
        assert "no OpenID Connect provider" in check(issuer=f"{issuer}/realms/typo")
    assert "cannot be reached" in check()


def test_sign_in_needs_an_admin_and_a_way_in_for_the_others(settings):
    assert "There is no admin" in sign_in.check_people().text
    make.admin()
    assert "only with a link from an admin" in sign_in.check_people().text

    settings.EMAIL_URL = "consolemail://"
    assert sign_in.check_people().verdict == "ok"
    settings.FALLBACK_OWNER = "#nobody"
    assert "ATTEST_FALLBACK_OWNER is #nobody" in sign_in.check_people().text


def test_a_source_is_tried_with_its_credentials(settings):
    settings.PRIVATE_HOSTS = ["127.0.0.1"]
    with tenants.Cloud() as tenant:
        connect(tenant)
        source = Source.objects.get()
        assert said(sources.check(source)) == "ok: It answers, and has not been synced yet."

        source.last_error = "It listed no documents."
        assert said(sources.check(source)).startswith("warning: Its last sync failed. It listed no documents.")

        settings.SECRET_KEY = "another key"
        assert "another ATTEST_SECRET_KEY" in said(sources.check(source))


@pytest.mark.parametrize("url", ["redis://:pass/word@127.0.0.1:{port}/0", "redis://:password@127.0.0.1:{port}/0"])
def test_redis_that_is_away_or_mistyped_is_named_without_its_password(settings, url):
    settings.REDIS_URL = url.format(port=free_port())
    finding = workers.check_redis()
    assert finding.verdict == "failed"
    assert "ATTEST_REDIS_URL" in finding.text
    assert "pass" not in finding.text.replace("the password", "")


def test_a_check_that_hangs_or_breaks_hides_no_other(monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(examination, "TIME_LIMIT_SECONDS", 1)
    monkeypatch.setattr(workers, "check_redis", released.wait)
    monkeypatch.setattr(base_url, "check", lambda: 1 / 0)
    monkeypatch.setattr(messaging, "check_mail", lambda address: ok("Fine."))

    findings = dict(examination.examine())
    released.set()
    assert "No whole answer" in findings["Redis"].text
    assert "ZeroDivisionError" in findings["Base URL"].text
    assert findings["Mail"] == ok("Fine.")
