"""Sends a message by e-mail, as text and as HTML."""

import re
import smtplib
from contextlib import suppress
from urllib.parse import urlsplit

from django.conf import settings
from django.core.mail import EmailMultiAlternatives, get_connection
from django.template.loader import render_to_string

from attest.notifications.content import Content, shorten_to_line
from attest.notifications.models import Message
from attest.notifications.senders.errors import DeliveryError

FIRST_PERMANENT_SMTP_CODE = 500


def send(message: Message, content: Content) -> None:
    email = _build_email(message, content)
    connection = get_connection()
    try:
        connection.open()
        connection.send_messages([email])
    except smtplib.SMTPRecipientsRefused as error:
        code, reply = next(iter(error.recipients.values()))
        raise _describe_refusal("address", code, reply) from None
    except smtplib.SMTPDataError as error:
        raise _describe_refusal("message", error.smtp_code, error.smtp_error) from None
    except OSError as error:
        raise DeliveryError(f"The mail server cannot be used: {shorten_to_line(str(error))}") from None
    except ValueError as error:
        raise DeliveryError(f"This cannot be sent as e-mail: {shorten_to_line(str(error))}", permanent=True) from None
    finally:
        # A server that took the message and then hung up rudely must not be sent it again.
        with suppress(OSError):
            connection.close()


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


def _describe_refusal(what: str, code: int, reply: bytes | str) -> DeliveryError:
    if isinstance(reply, bytes):
        reply = reply.decode(errors="replace")
    # A spam filter may quote the link that it disliked.
    reply = re.sub(r"key=\S+", "key=…", reply)

    reason = f"The mail server refused the {what}: {code} {shorten_to_line(reply)}"
    return DeliveryError(reason, permanent=code >= FIRST_PERMANENT_SMTP_CODE, blocking=False)
