"""Short ways to run the reminders and read what they sent."""

import re

from attest.notifications import tasks

ADA, BOB, ROOT = "ada@example.org", "bob@example.org", "root@example.org"


def run():
    """What the scheduler does twice a minute."""
    tasks.send_digests.apply(throw=True)


def text(message):
    return message.get_body("plain").get_content().replace("\r\n", "\n")


def titles(message):
    return re.findall(r"^\* (.*)$", text(message), re.MULTILINE)


def link(message):
    return re.search(r"http\S+/review\?key=\S+", text(message))[0]


def recipients(mailbox):
    return [message["To"] for message in mailbox.messages]


def last_to(mailbox, address):
    return [message for message in mailbox.messages if message["To"] == address][-1]
