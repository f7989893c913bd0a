"""Sends a letter by e-mail, as text and as HTML."""

import re
import smtplib
from contextlib import suppress
from urllib.parse import urlsplit

from django.conf import settings
from django.core.mail import EmailMultiAlternatives, get_connection
from django.template.loader import render_to_string

from attest.notifications.letters import Letter, one_line
from attest.notifications.models import Message
from attest.notifications.outbox import Undelivered


def send(message: Message, letter: Letter) -> None:
    headers = {
        "Message-ID": f"<{message.uuid}@{urlsplit(settings.BASE_URL).hostname}>",  # a repeat has the same
        "Auto-Submitted": "auto-generated",
    }
    text, html = (render_to_string(f"reminders/mail.{form}", {"letter": letter}) for form in ("txt", "html"))
    mail = EmailMultiAlternatives(letter.subject, text, to=[message.to], headers=headers)
    mail.attach_alternative(html, "text/html")
    for name, content in message.attachments.items():
        mail.attach(name, content.encode(), "application/octet-stream")  # as text, its line ends would change
    server = get_connection()
    try:
        server.open()
        server.send_messages([mail])
    except smtplib.SMTPRecipientsRefused as error:
        raise _refusal("address", *next(iter(error.recipients.values()))) from None
    except smtplib.SMTPDataError as error:
        raise _refusal("message", error.smtp_code, error.smtp_error) from None
    except OSError as error:
        raise Undelivered(f"The mail server cannot be used: {one_line(str(error))}") from None
    except ValueError as error:
        raise Undelivered(f"This cannot be sent as e-mail: {one_line(str(error))}", permanent=True) from None
    finally:
        # A server that took the message and then hung up rudely must not be sent it again.
        with suppress(OSError):
            server.close()


def _refusal(what: str, code: int, reply: bytes | str) -> Undelivered:
    """A spam filter may quote the link that it disliked."""
    said = re.sub(r"key=\S+", "key=…", reply.decode(errors="replace") if isinstance(reply, bytes) else reply)
    reason = f"The mail server refused the {what}: {code} {one_line(said)}"
    return Undelivered(reason, permanent=code >= 500, blocking=False)
