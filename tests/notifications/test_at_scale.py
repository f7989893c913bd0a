"""Real workers, beats, PostgreSQL, Redis and a mail server, with things going wrong."""

import asyncio
from collections import Counter

import psycopg
import pytest
from redis import Redis

from tests.notifications.scenes import recipients
from tests.services import Mailbox, wait_until

pytestmark = pytest.mark.services
OWNERS = [f"owner{number}@example.org" for number in range(200)]


class Stalling(Mailbox):
    """Keeps its 20th message without saying so, and takes no recipient after its 100th while `stalling`."""

    stalling = True

    async def handle_DATA(self, *arguments):
        reply = await super().handle_DATA(*arguments)
        if len(self.messages) == 20:
            await asyncio.Future()
        return reply

    async def handle_RCPT(self, *arguments):
        if self.stalling and len(self.messages) >= 100:
            await asyncio.Future()
        return await super().handle_RCPT(*arguments)


@pytest.fixture
def mailbox():
    box = Stalling()
    yield box
    box.stop()


def test_200_owners_get_one_digest_each_through_a_kill_a_flush_and_a_mail_outage(site, redis, mailbox, tmp_path):
    def sql(statement):
        with psycopg.connect(site.env["ATTEST_DATABASE_URL"]) as database:
            return database.execute(statement).rowcount

    def sent():
        return sql("SELECT FROM reminders_message WHERE state = 'sent'")

    site.env |= {"ATTEST_REDIS_URL": redis.url, "ATTEST_EMAIL_URL": mailbox.url}
    site.env["ATTEST_BASE_URL"] = "https://attest.example.org"
    table = tmp_path / "register.csv"
    table.write_text("id,owner,reviewed_at\n" + "".join(f"{n},{to},2020-01-31\n" for n, to in enumerate(OWNERS)))
    site.run("import", table)
    first_worker = site.start("worker", "--concurrency=1")
    site.start("beat")
    site.start("beat")

    # The second worker starts once the first is between sending and marking, so that we know which to kill.
    wait_until(lambda: len(mailbox.messages) == 20, 120)
    site.start("worker", "--concurrency=1")
    first_worker.kill()
    site.start("worker", "--concurrency=1")
    wait_until(lambda: 99 <= sent() == len(mailbox.messages) - 1)
    Redis.from_url(redis.url).flushall()
    mailbox.stop()
    wait_until(lambda: sql("SELECT FROM reminders_message WHERE error > ''"))
    assert sent() == len(mailbox.messages) - 1

    mailbox.stalling, killed = False, mailbox.messages[19]
    mailbox.start()
    # Stands in for the rest of the dead worker's two-minute lease.
    assert sql(f"UPDATE reminders_message SET held_until = now() WHERE state = 'waiting' AND \"to\" = '{killed['To']}'")
    sql("UPDATE reminders_message SET due_at = now()")  # and for the back-off
    wait_until(lambda: sent() == 200, 120)

    assert site.run("remind", "--dry-run").stdout == "No digest is due.\n"
    assert site.run("remind").stdout == "0 sent, 0 failed, 0 waiting.\n"
    assert Counter(recipients(mailbox)) == Counter([*OWNERS, killed["To"]])
    assert len({message["Message-ID"] for message in mailbox.messages}) == 200
    assert "Traceback" not in site.log
