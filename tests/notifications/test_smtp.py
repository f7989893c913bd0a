"""Mail over each kind of connection, and what each of a server's refusals leads to."""

import ssl

import pytest
import trustme
from aiosmtpd.smtp import AuthResult
from django.core.exceptions import ImproperlyConfigured

from attest.core import mail_server
from attest.notifications import delivery, health, outbox
from attest.notifications.models import Message, ReviewRequest
from attest.reports import tasks
from tests import make
from tests.evidence import attest, exported, log
from tests.notifications.scenes import ADA, BOB, recipients, run
from tests.services import Mailbox, wait_until

pytestmark = [pytest.mark.django_db, pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")]
LOGIN = "attest%40example.org:s%2Fe+cr%23t"
AUTHORITY = trustme.CA()


def check_login(server, session, envelope, mechanism, login):
    return AuthResult(success=tuple(login) == (b"attest@example.org", b"s/e+cr#t"), handled=False)


@pytest.fixture
def serve(settings, monkeypatch, tmp_path):
    """Starts a server that takes mail only over TLS and after a login, and sends this process's mail there."""
    AUTHORITY.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    started = []

    def start(scheme, port, login=LOGIN, authority=AUTHORITY, name="127.0.0.1"):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(name).configure_cert(context)
        if port == 465:
            # aiosmtpd counts only STARTTLS as TLS.
            box = Mailbox(ssl_context=context, auth_require_tls=False, auth_required=True, authenticator=check_login)
        else:
            box = Mailbox(tls_context=context, require_starttls=True, auth_required=True, authenticator=check_login)
        started.append(box)

        settings.EMAIL_URL = f"{scheme}://{login}@127.0.0.1:{port}"
        for setting, value in mail_server.parse_url(settings.EMAIL_URL).items():
            setattr(settings, setting, value)
        settings.EMAIL_PORT = box.port  # only root may listen on the usual ones
        return box

    yield start
    for box in started:
        box.stop()


def refuse(mailbox, step, reply):
    """From now on the server gives this reply at RCPT or DATA, to mail for Ada."""
    accept = getattr(mailbox, f"handle_{step}")

    async def answer(server, session, envelope, *arguments):
        if ADA in (*envelope.rcpt_tos, *arguments):
            return reply
        return await accept(server, session, envelope, *arguments)

    setattr(mailbox, f"handle_{step}", answer)


def outbox_page():
    return make.signed_in(make.admin()).get("/outbox").text


@pytest.mark.parametrize(("scheme", "port"), [("smtp+tls", 587), ("smtps", 587), ("smtp+ssl", 465), ("smtps", 465)])
def test_a_checkpoint_goes_over_tls_with_a_login_and_the_delivered_mail_verifies_a_bundle(
    serve, tmp_path, scheme, port
):
    box = serve(scheme, port)
    make.person("iris@example.org", "auditor")
    log(5)
    tasks.check_history()
    delivery.deliver()
    log(1)

    (delivered,) = box.delivered
    (tmp_path / "kept.eml").write_bytes(delivered)
    (tmp_path / "bundle").write_bytes(exported(format="bundle"))
    assert "first 5 events" in attest("verify", tmp_path / "bundle", "--checkpoint", tmp_path / "kept.eml").output


@pytest.mark.parametrize("port", [587, 465])
@pytest.mark.parametrize(
    ("fault", "shown"),
    [
        ({"authority": trustme.CA()}, "certificate is not trusted"),
        ({"name": "mail.example.org"}, "certificate is not trusted: IP address mismatch"),
        ({"login": "attest%40example.org:wrong"}, "refused the login: 535 5.7.8"),
        ({"login": "attest%40example.org:wröng"}, "outside ASCII"),
        ({"login": ":"}, "refused the sender: 530 5.7.0"),
    ],
)
def test_with_a_bad_certificate_or_login_the_digest_waits_and_admins_see_why(serve, port, fault, shown):
    box = serve("smtps", port, **fault)
    make.lapsed()
    run()
    assert (box.messages, Message.objects.get().state, ReviewRequest.objects.count()) == ([], "waiting", 0)
    assert shown in outbox_page()


def test_a_server_that_does_not_offer_starttls_gets_nothing(mailbox, settings):
    settings.EMAIL_USE_TLS = True
    make.lapsed()
    run()
    assert not mailbox.messages and "STARTTLS" in Message.objects.waiting().get().error


@pytest.mark.parametrize(
    ("step", "reply", "is_about_mailbox"),
    [
        ("RCPT", "554 5.7.1 Relay access denied", False),
        ("DATA", "554 5.7.1 Message rejected, see 5.1.1 of our rules", False),
        ("RCPT", "553 5.1.8 Domain of sender does not exist", False),
        ("RCPT", "550 5.1.0 <attest@localhost>: Sender address rejected: User unknown", False),
        ("RCPT", "550 relay not permitted", False),
        ("RCPT", "450 4.1.1 User unknown", False),
        ("RCPT", "550 5.1.1 Not here", True),
        ("DATA", "550 5.1.10 RESOLVER.ADR.RecipientNotFound", True),
    ],
)
def test_only_a_refusal_of_the_mailbox_is_final_and_starts_escalation(mailbox, step, reply, is_about_mailbox):
    refuse(mailbox, step, reply)
    make.lapsed()
    make.lapsed("bob's", BOB)
    run()
    message = Message.objects.get(to=ADA)
    assert (recipients(mailbox), message.state) == ([BOB], "failed" if is_about_mailbox else "waiting")
    assert ReviewRequest.objects.filter(document__public_id="handbook").exists() == is_about_mailbox
    assert reply in message.error and health.list_warnings()


def test_a_refusal_to_relay_blames_no_owner_however_long_it_lasts_and_the_digest_goes_afterwards(
    mailbox, later, monkeypatch
):
    monkeypatch.setattr(outbox, "MAX_ATTEMPTS", 2)
    refuse(mailbox, "RCPT", "554 5.7.1 Relay access denied")
    make.lapsed()
    for _ in range(2):
        run()
        later(minutes=1)
    assert (Message.objects.get().state, ReviewRequest.objects.count()) == ("failed", 0)

    del mailbox.handle_RCPT
    later(days=7)
    run()
    assert (recipients(mailbox), ReviewRequest.objects.count()) == ([ADA], 1)


@pytest.mark.parametrize("sender", ["Attest, Inc <attest@example.org>", "Attest attest@example.org"])
def test_a_mistyped_sender_is_named_and_blames_no_owner(mailbox, settings, sender):
    settings.DEFAULT_FROM_EMAIL = sender
    make.lapsed()
    run()
    assert "ATTEST_EMAIL_FROM" in Message.objects.waiting().get().error


@pytest.mark.parametrize(
    "url", ["mail.example.org:25", "smtp://", "smtps://ada:hush/x@example.org", "smtp://a:hush[@b"]
)
def test_a_mistyped_setting_is_refused_without_repeating_the_password(url):
    with pytest.raises(ImproperlyConfigured, match="ATTEST_EMAIL_URL must") as refusal:
        mail_server.parse_url(url)
    assert "hush" not in str(refusal.value)


def test_mail_to_the_console_is_printed_as_plain_text(settings, capsys):
    settings.EMAIL_URL = "consolemail://"
    settings.EMAIL_BACKEND = mail_server.parse_url(settings.EMAIL_URL)["EMAIL_BACKEND"]
    make.lapsed(title="Überstunden")
    run()

    printed = capsys.readouterr().out
    assert f"To: {ADA}\n" in printed and "* Überstunden\n" in printed
    assert printed.count("/review?key=") == 1 and "<html" not in printed


@pytest.mark.django_db(transaction=True)
def test_admins_see_that_a_sign_in_code_was_refused_and_whoever_asked_does_not(mailbox, client):
    make.person()
    for reply in ("554 5.7.1 Relay access denied", "554 5.7.1 Still denied"):
        refuse(mailbox, "RCPT", reply)
        assert "5.7.1" not in client.post("/sign-in", {"email": ADA}, follow=True).text
        wait_until(Message.objects.filter(error__endswith=reply).exists)

    admin = make.signed_in(make.admin())
    assert "1 sign-in code could not be sent." in admin.get("/").text
    page = admin.post("/outbox/retry", follow=True).text
    assert ADA in page and "Still denied" in page and "is not sent again" in page and "few seconds" not in page
    assert (Message.objects.get().state, Message.objects.get().body) == ("failed", "")

    admin.post("/outbox/retry", {"action": "dismiss"})
    assert health.list_warnings() == []
