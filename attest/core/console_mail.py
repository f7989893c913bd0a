"""What `ATTEST_EMAIL_URL=consolemail://` does with a message."""

from django.core.mail import EmailMessage
from django.core.mail.backends import console

RULE = "-" * 79


class EmailBackend(console.EmailBackend):
    """Prints a message for a person to read. Django's own prints it encoded, with all of its HTML."""

    def write_message(self, message: EmailMessage) -> None:
        lines = [RULE, f"To: {', '.join(message.to)}", f"Subject: {message.subject}", "", message.body.strip()]
        for name, _content, _mimetype in message.attachments:
            lines.append(f"Attachment, not shown: {name}")
        print(*lines, RULE, sep="\n", file=self.stream)
