"""Whether messages wait, the mail server takes Attest's mail, and Slack its token."""

import smtplib
from contextlib import closing, suppress
from email.utils import parseaddr

from django.conf import settings
from django.core.mail import get_connection
from django.core.mail.backends.smtp import EmailBackend

from attest.accounts.selectors import active_admins
from attest.doctor.findings import TIMEOUT_SECONDS, Finding, failed, ok, skipped, warning
from attest.notifications import health
from attest.notifications.content import Content
from attest.notifications.models import Message
from attest.notifications.senders import mail, slack, smtp_errors
from attest.notifications.senders.errors import BadAddress, DeliveryError

TEST_MAIL = Content(subject="A test from Attest", text="An admin asked for this message. Mail from Attest reaches you.")
FIRST_ERROR_CODE = 400
REMEDY = "Check ATTEST_EMAIL_URL and ATTEST_EMAIL_FROM, and that the server lets this machine send."


def check_outbox() -> Finding:
    warnings = health.list_warnings()
    if warnings:
        return warning(f"{' '.join(warnings)} See Messages → Outbox.")
    return ok("No message has failed or is held up.")


def check_mail(test_address: str) -> Finding:
    """Sends a message if there is an address for it. Otherwise it goes as far as naming an admin as the recipient."""
    if not settings.EMAIL_URL:
        return warning("No mail server is set, so digests wait. Set ATTEST_EMAIL_URL.")

    backend = get_connection(timeout=TIMEOUT_SECONDS)
    if not isinstance(backend, EmailBackend):
        return skipped("Mail is printed, and not sent. Give ATTEST_EMAIL_URL a server's address to send it.")

    recipient = test_address or active_admins().order_by("pk").values_list("email", flat=True).first()
    try:
        if test_address:
            with closing(mail.Mailer()) as mailer:
                mailer.send(Message(to=test_address), TEST_MAIL)
        else:
            _start_message(backend, recipient)
    except BadAddress as error:
        return warning(f"{_end_sentence(error)} It answers otherwise, so check that {recipient} exists.")
    except DeliveryError as error:
        return failed(f"{_end_sentence(error)} {REMEDY}")

    if test_address:
        return ok(f"{backend.host} took a test message for {test_address}. See that it arrives.")
    return ok(f"{backend.host} would take mail from {settings.DEFAULT_FROM_EMAIL}. Nothing was sent.")


def check_slack() -> Finding:
    try:
        slack.check_token()
    except DeliveryError as error:
        return failed(str(error))
    return ok("Slack accepts the bot's token.")


def _start_message(backend: EmailBackend, recipient: str | None) -> None:
    """A refusal to relay comes only once the recipient is named."""
    mail.check_sender()
    sender = parseaddr(settings.DEFAULT_FROM_EMAIL)[1]
    try:
        backend.open()
        server = backend.connection
        assert server is not None
        server.ehlo_or_helo_if_needed()

        code, reply = server.mail(sender)
        if code >= FIRST_ERROR_CODE:
            raise smtplib.SMTPSenderRefused(code, reply, sender)

        if recipient:
            code, reply = server.rcpt(recipient)
            if code >= FIRST_ERROR_CODE:
                raise smtplib.SMTPRecipientsRefused({recipient: (code, reply)})
    except (OSError, ValueError) as error:
        raise smtp_errors.explain(error) from None
    finally:
        with suppress(OSError):
            backend.close()


def _end_sentence(error: DeliveryError) -> str:
    """It may end with the server's own words."""
    return f"{str(error).rstrip('.')}."
