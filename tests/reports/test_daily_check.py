import json
from datetime import date

import pytest
from django.db import connection

from attest.history import inspection, signing
from attest.history.models import Counter
from attest.notifications import delivery
from attest.notifications.models import Channel, Message
from attest.reports import daily_check, tasks
from tests import make
from tests.evidence import attest, behind_the_guards, exported, log

pytestmark = pytest.mark.django_db
DAY = date(2026, 3, 1)


def test_auditors_get_one_checkpoint_a_day_that_a_later_bundle_verifies_against(mailbox, tmp_path):
    make.person("iris@example.org", "auditor")
    make.admin()
    make.person()
    log(5)
    tasks.check_history()
    log(1)
    tasks.check_history()
    delivery.deliver()
    (message,) = mailbox.messages
    assert message["To"] == "iris@example.org" and inspection.latest_problem() == ""
    (tmp_path / "bundle").write_bytes(exported(format="bundle"))
    parts = [part.get_payload(decode=True) for part in (next(message.iter_attachments()), message.get_body("plain"))]
    message.get_body("plain").set_content(parts[1].decode(), cte="quoted-printable")
    next(message.iter_attachments()).set_content(parts[0].decode(), cte="base64")
    for content in (*parts, message.as_bytes()):
        (tmp_path / "kept").write_bytes(content)
        assert "first 5 events" in attest("verify", tmp_path / "bundle", "--checkpoint", tmp_path / "kept").output


def test_a_webhook_gets_each_days_checkpoint():
    Channel.objects.create(kind="webhook", topic=Channel.Topic.CHECKPOINTS)
    log(5)
    daily_check.check_and_publish(DAY)
    daily_check.check_and_publish(DAY.replace(day=2))
    sent = [json.loads(message.body)["data"]["checkpoint"] for message in Message.objects.all()]
    assert sent == [str(signing.Tree(5).checkpoint())] * 2


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        ("UPDATE history_event SET body = replace(body, 'cli', 'web') WHERE position = 3", "Event 3 was edited"),
        ("DELETE FROM history_event WHERE position = 3", "Event 3 was removed"),
        ("DELETE FROM history_event WHERE position > 3", "tail was cut: event 4"),
        ("UPDATE history_counter SET length = 5", "Event 5 was inserted"),
        (
            "UPDATE history_event SET position = 19 - position WHERE position > 3; "
            "UPDATE history_event SET position = position - 10 WHERE position > 9",
            "reordered",
        ),
        *(
            (f"UPDATE history_event SET {column} = 'x' WHERE position = 2", "search columns of event 2")
            for column in ("kind", "document", "owner", "doc_class")
        ),
        ("UPDATE history_event SET at = '2001-01-01 00:00:00' WHERE position = 2", "search columns of event 2"),
    ],
)
def test_admins_are_told_what_was_done_to_the_live_log(statement, named):
    make.admin()
    log(6)
    behind_the_guards(*statement.split("; "))
    daily_check.check_and_publish(DAY)
    assert named in inspection.latest_problem()
    assert named in Message.objects.get(to="root@example.org").body


def test_a_rewrite_with_fresh_hashes_is_caught_by_a_checkpoint_that_was_issued():
    log(6)
    signing.Tree(4).checkpoint()
    behind_the_guards("DELETE FROM history_event WHERE position > 1")
    Counter.objects.update(length=2)
    log(4)
    assert "first 4 events were rewritten" in inspection.inspect(DAY).problem


def test_a_missing_guard_is_noticed():
    with connection.cursor() as cursor:
        sqlite = connection.vendor == "sqlite"
        cursor.execute("DROP TRIGGER history_no_update" if sqlite else "ALTER TABLE history_event DISABLE TRIGGER USER")
    assert "no longer guards" in inspection.inspect(DAY).problem
