import re
from unittest.mock import patch

import pytest
from click.testing import CliRunner
from django.utils import timezone

from attest.accounts.models import Person
from attest.core.clock import clock
from attest.documents import policies
from attest.documents.actions import editing, flags, handovers, reviews, snoozes
from attest.documents.models import Document
from attest.documents.state import DocumentState
from attest.history.events import OPERATOR
from attest.notifications import digests, outbox
from attest.notifications.actions.preferences import save_preference
from attest.notifications.commands import remind
from attest.notifications.models import Message, ReviewRequest
from tests import make
from tests.notifications.scenes import ADA, BOB, ROOT, last_to, link, recipients, run, text, titles

pytestmark = pytest.mark.django_db
MONDAY, THURSDAY = 0, 3


def test_an_owner_without_an_account_gets_one_digest_as_text_and_html_however_often_the_sweep_runs(mailbox):
    make.lapsed(title="Handbook")
    run()
    run()
    (message,) = mailbox.messages
    assert (message["To"], message["Subject"]) == (ADA, "1 document needs your review")
    assert titles(message) == ["Handbook"]
    assert "Handbook" in message.get_body("html").get_content()


def test_of_43_lapsed_documents_the_ten_that_matter_most_are_named_and_the_rest_counted(mailbox):
    make.documents(
        *(DocumentState(id=f"d{n}", title=f"Page {n}", owner=ADA, reviewed_at=make.ago(400 + n)) for n in range(43))
    )
    make.usage({"d0": 5000})
    run()
    (message,) = mailbox.messages
    assert titles(message) == [f"Page {n}" for n in (0, *range(42, 33, -1))]
    assert "And 33 more" in text(message)
    assert message["Subject"] == "43 documents need your review"


def test_a_digest_loads_only_the_documents_that_it_names():
    make.documents(*(DocumentState(id=f"d{n}", reviewed_at=make.ago(400)) for n in range(60)))
    make.admin()
    with patch.object(Document, "from_db", wraps=Document.from_db) as load:
        content = digests.build_for_person(ROOT, clock().today).content
    assert (load.call_count, content.notes[0]) == (10, "And 50 more in your queue.")
    assert "no owner (60)" in content.notes[1]


def test_after_the_ten_of_a_digest_that_counts_fifteen_the_page_leads_to_the_other_five(mailbox, client):
    make.documents(*(DocumentState(id=f"d{n}", owner=ADA, reviewed_at=make.ago(400)) for n in range(15)))
    run()
    url = link(mailbox.messages[0])
    assert "Your queue holds 5 more" in client.get(f"{url}&end=1").text
    for key in titles(mailbox.messages[0]):
        client.post(url, {"document": key, "action": "still_current"})

    page = client.get(f"{url}&end=1").text
    assert "5 more documents need your review" in page and "All done" not in page
    onward = re.search(r'href="(\S+)">Sign in to review them', page)[1]
    assert "1 of 5" in make.signed_in(make.person()).get(onward, follow=True).text


def test_documents_soon_due_are_included_and_those_that_need_nothing_are_not(mailbox):
    make.lapsed("soon", reviewed_at=make.ago(360))
    make.lapsed("fresh", reviewed_at=make.ago(10))
    make.lapsed("unscheduled", review_interval="never")
    make.lapsed("retired", approval_state="retired")
    make.document("untracked", owner=ADA)
    make.document("draft", owner=BOB, approval_state="draft")
    run()
    assert [titles(message) for message in mailbox.messages] == [["soon"]]


def test_two_spellings_of_an_address_a_team_and_a_delegation_make_one_digest(mailbox):
    ada, bob = make.person(), make.person(BOB)
    make.team("#platform", ada)
    bob.delegates.add(ada)
    editing.add("one", actor=OPERATOR, owner="Ada@Example.org")
    editing.add("two", actor=OPERATOR, owner=ADA)
    make.lapsed("team's", "#platform")
    make.lapsed("bob's", BOB)
    make.lapsed("eve's", "eve@example.org", delegates=(ADA,))
    run()
    assert recipients(mailbox) == [ADA, BOB, "eve@example.org"]
    assert set(titles(mailbox.messages[0])) == {"one", "two", "team's", "bob's", "eve's"}


def test_the_documents_of_a_leaver_or_an_empty_team_go_to_the_fallback_owner_who_is_told_whom_to_find(mailbox):
    make.admin()
    make.person(is_active=False)
    for key, owner in {"a": ADA, "b": "#empty", "c": "#empty", "d": ""}.items():
        make.lapsed(key, owner)
    run()
    assert recipients(mailbox) == [ROOT]
    assert sorted(titles(mailbox.messages[0])) == ["a", "b", "c", "d"]
    assert "first: #empty (2)" in text(mailbox.messages[0])


def test_the_weekly_limit_holds_across_a_week_boundary_and_for_a_newly_lapsed_document(mailbox, later):
    later(days=4, hours=11)  # Sunday night
    make.lapsed()
    run()
    make.lapsed("another")
    for span in ({"hours": 2}, {"days": 6, "hours": 21}):
        later(**span)
        run()
        assert len(mailbox.messages) == 1
    later(hours=1)
    run()
    assert len(mailbox.messages) == 2


def test_a_chosen_day_is_kept_and_changing_it_brings_no_second_digest_that_week(mailbox, later):
    make.lapsed()
    save_preference(ADA, THURSDAY, "email")
    days = []
    for _ in range(4 * 14):
        run()
        if len(mailbox.messages) > len(days):
            days.append(f"{timezone.now():%a %d %H}")
            save_preference(ADA, MONDAY, "email")
        later(hours=6)
    assert days == ["Thu 05 12", "Mon 16 12"]


def test_a_slow_sweep_that_posts_after_a_quick_one_has_sent_causes_no_second_digest(mailbox):
    make.lapsed()
    run()
    outbox.enqueue([Message(kind="digest", to=ADA, route="email")])
    run()
    assert len(mailbox.messages) == 1


def test_a_snooze_stops_messages_and_changes_neither_the_review_date_nor_the_status(mailbox, later):
    before = make.lapsed()
    snoozes.snooze("handbook", 30, actor=make.person().acting())
    later(days=29)
    run()
    after = make.stored("handbook")
    assert not mailbox.messages
    assert (after.reviewed_at, policies.current().status(after, clock())) == (before.reviewed_at, "lapsed")
    later(days=1)
    run()
    assert len(mailbox.messages) == 1


@pytest.mark.parametrize("outcome", ["still_current", "needs_changes", "retire"])
def test_a_review_by_the_api_ends_the_reminders(mailbox, later, outcome):
    make.lapsed()
    run()
    api = make.api("reviews:write", user=make.person())
    assert (
        api.post("/api/v1/reviews", {"document": "handbook", "outcome": outcome}, "application/json").status_code == 201
    )
    later(days=8)
    run()
    assert len(mailbox.messages) == 1


def test_a_title_is_text_in_both_parts_and_reaches_no_header(mailbox):
    make.lapsed(title="<script>=SUM(A1) & “é”\r\nBcc: eve@example.org", url="javascript:alert(1)")
    run()
    (message,) = mailbox.messages
    html = message.get_body("html").get_content()
    assert titles(message) == ["<script>=SUM(A1) & “é” Bcc: eve@example.org"]
    assert "&lt;script&gt;=SUM(A1) &amp; “é”" in html
    assert "<script" not in html and "javascript:" not in html
    assert not any("eve@" in value for value in message.values())


class TestEscalation:
    @pytest.fixture(autouse=True)
    def scene(self, mailbox, later):
        make.admin()
        self.mailbox, self.later = mailbox, later

    def weeks(self, count):
        """Who gets a digest in the last of so many weeks."""
        for _ in range(count):
            self.mailbox.messages.clear()
            run()
            self.later(days=7)
        return recipients(self.mailbox)

    def test_three_weeks_unanswered_reach_the_lead_inside_the_leads_one_digest(self):
        make.team("#platform", make.person(), lead=make.person(BOB))
        make.lapsed("ada's")
        make.lapsed("bob's", BOB, reviewed_at=make.ago(350))
        self.weeks(3)
        assert titles(last_to(self.mailbox, BOB)) == ["bob's"]
        assert self.weeks(1) == [ADA, BOB]
        assert titles(last_to(self.mailbox, BOB)) == ["bob's", "ada's"]
        assert f"Owner: {ADA} · Unanswered since 4 Mar" in text(last_to(self.mailbox, BOB))

    def test_a_lead_with_nothing_of_their_own_is_told_and_gets_no_review_link(self):
        make.team("#platform", make.person(), lead=make.person(BOB))
        make.lapsed()
        assert self.weeks(4) == [ADA, BOB]
        assert "key=" not in text(last_to(self.mailbox, BOB))

    def test_a_teams_own_document_is_marked_for_its_lead_and_goes_no_further(self):
        make.team("#platform", make.person(), lead=make.person(BOB))
        make.lapsed(owner="#platform")
        assert self.weeks(4) == [ADA, BOB]
        assert "Unanswered since 4 Mar" in text(last_to(self.mailbox, BOB))

    def test_a_lead_with_eleven_of_their_own_is_told_the_name_of_the_teams_unanswered_one(self, client):
        make.team("#platform", make.person(), lead=make.person(BOB))
        make.lapsed("team's", "#platform")
        make.documents(*(DocumentState(id=f"d{n}", owner=BOB, reviewed_at=make.ago(900)) for n in range(11)))
        self.weeks(3)
        assert "team's" not in titles(last_to(self.mailbox, BOB))

        run()
        digest = last_to(self.mailbox, BOB)
        assert (len(titles(digest)), titles(digest)[-1]) == (10, "team's")
        assert digest["Subject"] == "12 documents need your review" and "And 2 more in your queue" in text(digest)
        assert client.get(f"{link(digest)}&id=team's").status_code == 200

    @pytest.mark.parametrize("owner", [ADA, "#platform"])
    @pytest.mark.parametrize("leads_herself", [False, True])
    def test_with_no_lead_above_the_owner_it_reaches_the_fallback_owner(self, owner, leads_herself):
        ada = make.person()
        make.team("#platform", ada, lead=ada if leads_herself else None)
        make.lapsed(owner=owner)
        assert self.weeks(3) == [ADA]
        assert self.weeks(1) == [ADA, ROOT]

    def test_an_address_that_takes_no_mail_escalates_too(self):
        self.mailbox.refused.add(ADA)
        make.lapsed()
        assert self.weeks(4) == [ROOT]

    def test_a_snooze_or_a_new_owner_starts_the_wait_again(self):
        make.lapsed("snoozed")
        make.lapsed("handed on")
        self.weeks(3)
        snoozes.snooze("snoozed", 1, actor=OPERATOR)
        handovers.disown("handed on", actor=make.person().acting(), new_owner=BOB)
        assert self.weeks(1) == [BOB]
        assert self.weeks(2) == [ADA, BOB]
        assert self.weeks(1) == [ADA, BOB, ROOT]

    def test_a_review_starts_the_wait_again_even_if_the_document_is_flagged_before_the_next_sweep(self):
        make.lapsed()
        self.weeks(3)
        reviews.review("handbook", "still_current", actor=OPERATOR)
        flags.flag("handbook", actor=OPERATOR, comment="Step 3 fails.")
        assert self.weeks(3) == [ADA]
        assert self.weeks(1) == [ADA, ROOT]

    def test_an_owner_who_was_never_told_is_not_reported(self, settings):
        make.lapsed()
        url, settings.EMAIL_URL = settings.EMAIL_URL, ""
        self.weeks(4)
        settings.EMAIL_URL = url
        assert self.weeks(1) == [ADA]

    def test_it_can_be_switched_off(self, settings):
        settings.ESCALATE_AFTER_DAYS = 0
        make.lapsed()
        assert self.weeks(5) == [ADA]


def test_people_with_nothing_pressing_cost_a_sweep_no_queries(mailbox, django_assert_max_num_queries):
    Person.objects.bulk_create(Person(email=f"p{n}@example.org") for n in range(50))
    make.documents(*(DocumentState(id=f"d{n}", owner=f"p{n}@example.org", reviewed_at=make.ago(1)) for n in range(50)))
    with django_assert_max_num_queries(30):
        run()


class TestTheCommand:
    def remind(self, *options):
        return CliRunner().invoke(remind, options, catch_exceptions=False)

    def test_it_sends_whatever_the_weekday_and_only_once_a_week(self, mailbox, later):
        make.lapsed()
        save_preference(ADA, MONDAY, "email")
        assert self.remind().stdout == f"Sent to {ADA}: 1 document needs your review\n1 sent, 0 failed, 0 waiting.\n"
        again = self.remind()
        assert (again.stdout, recipients(mailbox)) == ("0 sent, 0 failed, 0 waiting.\n", [ADA])
        assert "last seven days" in again.stderr

    def test_it_says_when_there_is_nobody_to_remind(self, mailbox):
        make.lapsed(owner="#empty")
        assert "have nobody to remind: 1." in self.remind().stderr
        make.admin()
        assert (self.remind().stderr, recipients(mailbox)) == ("", [ROOT])

    def test_a_dry_run_changes_nothing(self, mailbox):
        make.lapsed()
        assert self.remind("--dry-run").stdout == f"Would send to {ADA}: 1 document needs your review\n"
        assert not (mailbox.messages or Message.objects.exists() or ReviewRequest.objects.exists())

    def test_with_no_mail_server_it_says_that_messages_wait_and_a_dry_run_lists_those_still_wanted(self):
        make.lapsed()
        make.lapsed("bob's", BOB)
        assert "2 messages are waiting because no mail server is set" in self.remind().stderr
        reviews.review("bob's", "still_current", actor=OPERATOR)
        assert self.remind("--dry-run").stdout == f"Would send to {ADA}: 1 document needs your review\n"

    def test_it_names_an_outage_and_does_not_wait_out_the_back_off_afterwards(self, mailbox):
        make.lapsed()
        mailbox.stop()
        assert f"Not sent to {ADA}. The mail server cannot be used" in self.remind().stderr
        mailbox.start()
        self.remind()
        assert recipients(mailbox) == [ADA]

    def test_it_names_a_refused_address_and_tries_it_again_when_it_is_next_run(self, mailbox):
        make.lapsed()
        mailbox.refused.add(ADA)
        refused = self.remind()
        assert refused.stdout == "0 sent, 1 failed, 0 waiting.\n" and f"Not sent to {ADA}" in refused.stderr
        mailbox.refused.clear()
        assert ADA in self.remind("--dry-run").stdout
        self.remind()
        assert recipients(mailbox) == [ADA]
