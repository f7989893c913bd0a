import pytest

from attest.documents.actions import reviews
from attest.history.events import OPERATOR
from attest.notifications import delivery, health, notices, outbox, schedule
from attest.notifications.models import DigestItem, Message
from tests import make
from tests.notifications.scenes import ADA, BOB, link, recipients, run, text, titles

pytestmark = pytest.mark.django_db


def page(admin, path="/outbox"):
    return make.signed_in(admin).get(path).text


def test_with_no_mail_server_one_digest_waits_and_admins_see_why(later):
    make.lapsed()
    for _ in range(3):
        run()
        later(days=7)
    run()
    assert health.measure().waiting == 1
    assert health.list_warnings() == ["1 message is waiting because no mail server is set. Set ATTEST_EMAIL_URL."]
    shown = page(make.admin())
    assert ADA in shown and "No mail server is set" in shown


def test_a_refused_address_holds_nobody_up_is_shown_to_admins_and_can_be_retried(mailbox):
    make.lapsed()
    make.lapsed("bob's", BOB)
    mailbox.refused.add(ADA)
    run()
    run()
    admin, failed = make.admin(), Message.objects.failed().get()
    assert (recipients(mailbox), failed.attempts) == ([BOB], 1)
    assert ADA in page(admin) and "550 No such user" in page(admin)
    assert health.list_warnings() == ["1 message is marked as failed."]
    mailbox.refused.clear()
    make.signed_in(admin).post("/outbox/retry", {"message": failed.pk})
    run()
    assert (recipients(mailbox), health.list_warnings()) == ([BOB, ADA], [])


@pytest.mark.parametrize("owner", ["a b @ c, d", "zoë@" + "x" * 70 + ".é"])
def test_an_owner_that_is_no_address_fails_alone(mailbox, owner):
    make.lapsed("odd", owner)
    make.lapsed("bob's", BOB)
    run()
    assert (recipients(mailbox), Message.objects.failed().get().to) == ([BOB], owner)


def test_a_dismissed_failure_leaves_the_banner_and_is_tried_again_the_next_week(mailbox, later):
    make.lapsed()
    mailbox.refused.add(ADA)
    run()
    make.signed_in(make.admin()).post("/outbox/retry", {"action": "dismiss"})
    run()
    assert health.list_warnings() == []
    mailbox.refused.clear()
    later(days=7)
    run()
    assert recipients(mailbox) == [ADA]


def test_after_an_outage_nothing_counts_as_sent_and_each_owner_gets_one_digest_that_is_up_to_date(mailbox, later):
    for key, owner in {"kept": ADA, "done": ADA, "all done": BOB}.items():
        make.lapsed(key, owner)
    mailbox.stop()
    for _ in range(9):
        run()
        later(days=1)
    assert Message.objects.count() == Message.objects.waiting().count() == 2
    assert Message.objects.get(to=BOB).attempts == 0, "one message probes a server that is down"
    for key in ("done", "all done"):
        reviews.review(key, "still_current", actor=OPERATOR)
    mailbox.start()
    run()
    assert [(message["To"], titles(message)) for message in mailbox.messages] == [(ADA, ["kept"])]


def test_waits_double_up_to_a_quarter_of_an_hour_and_in_the_end_the_message_fails(mailbox, later, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_ATTEMPTS", 9)
    notices.send_mail("key", [ADA], "Subject", "Text")
    mailbox.stop()
    for wait in (10, 20, 40, 80, 160, 320, 640, 900):
        assert len(delivery.deliver()) == 1
        later(seconds=wait - 5)
        assert not delivery.deliver()
        later(seconds=5)
    assert [message.state for message in delivery.deliver()] == ["failed"]


def test_greylisting_puts_off_only_that_recipient_and_a_quoted_link_is_not_kept(mailbox):
    async def greylist(server, session, envelope):
        if ADA in envelope.rcpt_tos:
            return "451 Try later; checking http://attest/review?key=abc.def"
        return await accept(server, session, envelope)

    accept, mailbox.handle_DATA = mailbox.handle_DATA, greylist
    notices.send_mail("key", [ADA, BOB], "Subject", "Text")
    run()
    waiting = Message.objects.waiting().get()
    assert (recipients(mailbox), waiting.to) == ([BOB], ADA)
    assert "451" in waiting.error and "abc.def" not in waiting.error


def test_a_sender_that_dies_before_marking_causes_one_repeat_with_the_same_message_id(mailbox, later, monkeypatch):
    make.lapsed()
    schedule.sweep()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(outbox, "finish", lambda *arguments: 1 / 0)
        delivery.deliver()
    run()
    assert len(mailbox.messages) == 1, "its lease still holds"
    later(minutes=2)
    run()
    run()
    first, second = mailbox.messages
    assert first["Message-ID"] == second["Message-ID"]


def test_a_notice_goes_once_for_its_key_with_its_file_unchanged_and_its_subject_on_one_line(mailbox):
    for _ in range(2):
        notices.send_mail(
            "day 1", [ADA], "Checkpoint\nBcc: eve@example.org", "<b>\n— x", {"checkpoint.txt": "a\n\n— b\n"}
        )
        run()
    (message,) = mailbox.messages
    assert (message["Subject"], message["Bcc"]) == ("Checkpoint Bcc: eve@example.org", None)
    assert text(message).strip() == "<b>\n— x"
    assert next(message.iter_attachments()).get_content() == "a\n\n— b\n".encode()


def test_old_messages_are_removed_but_a_waiting_digest_is_not(later):
    make.lapsed()
    notices.send_mail("key", [ADA], "Subject", "Text")
    run()
    later(days=31)
    run()
    assert [message.kind for message in Message.objects.all()] == ["digest"]


def test_an_old_digest_is_removed_with_its_list_of_documents(mailbox, later):
    make.lapsed()
    run()
    reviews.review("handbook", "still_current", actor=OPERATOR)
    later(days=31)
    run()
    assert (Message.objects.count(), DigestItem.objects.count()) == (0, 0)


def test_a_sender_whose_lease_ran_out_leaves_the_digests_documents_to_the_one_that_took_over(mailbox, later):
    make.lapsed()
    schedule.sweep()
    stale = outbox.claim("email")
    later(minutes=3)
    run()
    outbox.record_digest(stale, "Outdated", [])
    assert (Message.objects.get().subject, DigestItem.objects.count()) == ("1 document needs your review", 1)


def test_a_link_is_in_no_row_page_or_log(mailbox, client, caplog):
    caplog.set_level("DEBUG", "django")
    make.lapsed()
    run()
    url = link(mailbox.messages[0])
    signature = url.rpartition(".")[2][:-1]
    assert client.post(url, {"document": "other", "action": "snooze"}).status_code == 403
    logged = " ".join(record.getMessage() for record in caplog.records if record.name.startswith("django"))
    assert "/review" in logged
    assert signature not in f"{list(Message.objects.values())} {page(make.admin())} {logged}"


def test_the_page_makes_the_same_number_of_queries_however_many_messages_there_are(django_assert_max_num_queries):
    notices.send_mail("key", [f"p{n}@example.org" for n in range(120)], "Subject", "Text")
    client = make.signed_in(make.admin())
    with django_assert_max_num_queries(15):
        assert "Showing 50 of 120" in client.get("/outbox").text


@pytest.mark.parametrize(("given", "status"), [("x", 400), ("9" * 30, 302)])
def test_retrying_a_message_that_cannot_be_is_no_crash(given, status):
    assert make.signed_in(make.admin()).post("/outbox/retry", {"message": given}).status_code == status
