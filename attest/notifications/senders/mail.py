"""Sends a message by e-mail, as text and as HTML."""

from contextlib import suppress
from email.utils import getaddresses
from smtplib import SMTPSenderRefused, SMTPServerDisconnected
from urllib.parse import urlsplit

from django.conf import settings
from django.core.mail import EmailMultiAlternatives, get_connection
from django.core.mail.backends.base import BaseEmailBackend
from django.template.loader import render_to_string

from attest.notifications.content import Content, shorten_to_line
from attest.notifications.models import Message
from attest.notifications.senders import smtp_errors
from attest.notifications.senders.errors import BadAddress, DeliveryError


class Mailer:
    """Sends one message after another over the same connection, which the first of them opens."""

    def __init__(self) -> None:
        self.connection: BaseEmailBackend | None = None

    def send(self, message: Message, content: Content) -> None:
        check_sender()
        email = _build_email(message, content)
        try:
            if not self._send_if_connected(email):
                self.connection = get_connection()
                self.connection.open()
                _transmit(self.connection, email)
        except BadAddress:
            self.close()
            raise
        except (OSError, ValueError) as error:
            self.close()
            raise smtp_errors.explain(error) from None

    def close(self) -> None:
        if self.connection is not None:
            # A server that took the message and then hung up rudely must not be sent it again.
            with suppress(OSError):
                self.connection.close()
            self.connection = None

    def _send_if_connected(self, email: EmailMultiAlternatives) -> bool:
        """Returns whether it did. A server may take only so many messages on one connection, or hang up on it."""
        if self.connection is None:
            return False
        try:
            _transmit(self.connection, email)
        except (SMTPServerDisconnected, SMTPSenderRefused):
            self.close()
            return False
        return True


def _transmit(connection: BaseEmailBackend, email: EmailMultiAlternatives) -> None:
    try:
        connection.send_messages([email])
    except ValueError as error:
        raise BadAddress(f"This cannot be sent as e-mail: {shorten_to_line(str(error))}") from None


def check_sender() -> None:
    """Django raises the same error for a malformed sender as for a malformed recipient."""
    addresses = [address for _name, address in getaddresses([settings.DEFAULT_FROM_EMAIL])]
    if len(addresses) != 1 or len(addresses[0].split()) != 1:
        raise DeliveryError("ATTEST_EMAIL_FROM must be one address, such as Attest <attest@example.org>.")


def _build_email(message: Message, content: Content) -> EmailMultiAlternatives:
    headers = {
        "Message-ID": f"<{message.uuid}@{urlsplit(settings.BASE_URL).hostname}>",  # the same for a repeat
        "Auto-Submitted": "auto-generated",
    }
    text = render_to_string("notifications/mail.txt", {"content": content})
    html = render_to_string("notifications/mail.html", {"content": content})

    email = EmailMultiAlternatives(content.subject, text, to=[message.to], headers=headers)
    email.attach_alternative(html, "text/html")
    for name, file_text in message.attachments.items():
        # Attached as text, its line ends would change.
        email.attach(name, file_text.encode(), "application/octet-stream")
    return email
