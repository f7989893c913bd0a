import json
import re
from email.utils import format_datetime

import pytest
from django.utils import timezone
from standardwebhooks import Webhook

from attest.documents.actions import editing, reviews, snoozes
from attest.documents.state import DocumentState
from attest.history.events import OPERATOR
from attest.history.models import LogEntry
from attest.notifications import delivery, notices, webhook_feed
from attest.notifications.actions import channels
from attest.notifications.actions.preferences import save_preference
from attest.notifications.models import Channel, Message
from tests import make
from tests.notifications.scenes import ADA, recipients, run

pytestmark = pytest.mark.django_db
TITLE = "<!channel> *bold* [a](http://x) & <at>Bob</at>"


def add_slack(slack):
    make.lapsed(owner="#platform", title=TITLE)
    return channels.add_chat("slack", "#Platform", f"{slack.url}/services/T0/B0/hush", actor=OPERATOR)


def test_a_team_with_no_members_gets_a_weekly_digest_in_its_channel_with_links_that_need_a_sign_in(
    slack, later, client
):
    add_slack(slack)
    run()
    later(days=6)
    run()
    (payload,) = slack.posted
    urls = re.findall(r"<(http[^|]+)\|", json.dumps(payload))
    assert payload["text"] == "1 document needs a review from #platform"
    assert len(urls) == 2 and all(client.get(url).url.startswith("/sign-in") for url in urls)
    later(days=1)
    run()
    assert len(slack.posted) == 2


def test_a_title_does_nothing_in_slack(slack):
    add_slack(slack)
    run()
    escaped = "&lt;!channel&gt; *bold* [a](http://x) &amp; &lt;at&gt;Bob&lt;/at&gt;"
    assert {"type": "plain_text", "text": escaped, "emoji": False} in [
        block.get("text") for block in slack.posted[0]["blocks"]
    ]
    assert b"<!channel>" not in slack.requests[0].body


def test_a_title_does_nothing_in_teams(teams):
    make.lapsed(owner="#platform", title=TITLE)
    channels.add_chat("teams", "#platform", teams.url, actor=OPERATOR)
    run()
    (card,) = teams.cards
    assert {block["type"] for block in card["body"]} == {"RichTextBlock"}
    assert TITLE in [block["inlines"][0]["text"] for block in card["body"]]
    assert "key=" not in json.dumps(card)


@pytest.mark.parametrize("key", ["é" * 1000, "x" * 750])
def test_the_longest_titles_and_ids_fit_both_services(slack, teams, key):
    long = {"title": "&" + "𝔸" * 500, "owner": "#platform", "reviewed_at": make.ago(400), "flagged": True, "gone": True}
    make.documents(*(DocumentState(id=f"{n}{key}", **long) for n in range(12)))
    channels.add_chat("slack", "#platform", f"{slack.url}/services/x", actor=OPERATOR)
    channels.add_chat("teams", "#platform", teams.url, actor=OPERATOR)
    run()
    assert len(slack.posted) == len(teams.cards) == 1


@pytest.mark.parametrize("service", ["slack", "teams"])
@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured_even_when_an_admin_retries(request, later, service, as_date):
    server = request.getfixturevalue(service)
    make.lapsed(owner="#platform")
    channel = channels.add_chat(service, "#platform", f"{server.url}/services/x", actor=OPERATOR)
    server.answers.append((429, {"Retry-After": format_datetime(make.ago(-1 / 24), True) if as_date else 3600}, ""))
    run()
    channels.send_test(channel)
    later(minutes=59)
    page = make.signed_in(make.admin()).post("/outbox/retry", follow=True).text
    assert "asked for a pause" in page and "few seconds" not in page
    run()
    assert len(server.requests) == 1
    later(minutes=2)
    run()
    assert (len(server.requests), channel.messages.waiting().count()) == (3, 0)


@pytest.mark.parametrize(
    ("status", "body", "state", "shown"),
    [
        (410, "channel_is_archived", "failed", "410 (channel_is_archived)"),
        (404, "Cannot POST /services/T0/B0/hush", "failed", "answered 404."),
        (302, "", "failed", "answered 302."),
        (500, "rollup_error", "waiting", "500 (rollup_error)"),
    ],
)
def test_a_channels_error_is_shown_to_admins_without_its_address(slack, status, body, state, shown):
    add_slack(slack)
    slack.answers.append((status, {}, body))
    run()
    client = make.signed_in(make.admin())
    pages = client.get("/outbox").text + client.get("/outbox/channels").text
    assert Message.objects.get(channel__isnull=False).state == state
    assert shown in pages
    assert "hush" not in f"{pages} {list(Channel.objects.values())} {list(LogEntry.objects.values())}"


@pytest.mark.parametrize("status", [404, 500])
def test_a_test_of_a_channel_that_once_failed_shows_how_the_test_went(slack, later, status):
    channel = add_slack(slack)
    slack.answers.append((status, {}, ""))
    run()
    client = make.signed_in(make.admin())

    def press_test_twice():
        for _ in range(2):
            page = client.post("/outbox/channels/change", {"channel": channel.pk, "action": "test"}, follow=True).text
        assert "about to go" in page and "answered" not in page
        delivery.deliver()
        return client.get("/outbox/channels").text

    slack.answers.append((503, {}, ""))
    page = press_test_twice()
    assert "answered 503" in page and f"answered {status}" not in page
    assert "answered" not in press_test_twice()
    assert [payload["text"] for payload in slack.posted].count("A test from Attest") == 1


def test_a_direct_message_carries_a_working_link_that_slack_does_not_unfurl(slack, mailbox, client):
    make.lapsed(title="Handbook")
    slack.users[ADA] = "U1"
    save_preference(ADA, None, "slack")
    run()
    (payload,) = slack.posted
    assert (payload["channel"], payload["unfurl_links"], mailbox.messages) == ("U1", False, [])
    assert "Handbook" in client.get(re.search(r"<(http[^|]+)\|Review now", json.dumps(payload))[1]).text


def test_an_app_without_its_messages_tab_loses_no_digest_and_admins_see_the_remedy(slack, mailbox):
    make.lapsed()
    slack.users[ADA] = "U1"
    slack.has_messages_tab = False
    save_preference(ADA, None, "slack")
    run()
    assert recipients(mailbox) == [ADA]
    assert "Turn on the Messages tab" in make.signed_in(make.admin()).get("/outbox").text


def test_a_direct_message_that_slack_refuses_goes_by_mail_and_admins_see_why(slack, mailbox):
    make.lapsed()
    save_preference(ADA, None, "slack")
    run()
    assert recipients(mailbox) == [ADA]
    assert "users_not_found" in make.signed_in(make.admin()).get("/outbox").text


@pytest.mark.parametrize(
    "answer", [(429, {"Retry-After": 30}, ""), (200, {}, '{"ok": false, "error": "ratelimited"}'), (200, {}, "<html>")]
)
def test_a_passing_slack_error_is_retried_in_slack(slack, mailbox, later, answer):
    make.lapsed()
    slack.users[ADA] = "U1"
    save_preference(ADA, None, "slack")
    slack.answers.append(answer)
    run()
    assert not slack.posted
    later(seconds=31)
    run()
    assert (len(slack.posted), mailbox.messages) == (1, [])


class TestWebhooks:
    @pytest.fixture(autouse=True)
    def scene(self, receiver, later):
        self.receiver, self.client = receiver, make.signed_in(make.admin())
        make.document("earlier")
        editing.add("handbook", actor=OPERATOR, owner=ADA, title="“Handbook”")

    def add(self, topic="everything"):
        page = self.client.post("/outbox/webhooks", {"url": f"{self.receiver.url}/hush", "topic": topic}).text
        return re.search(r"whsec_[^<]+", page)[0]

    def act(self):
        reviews.review("handbook", "still_current", actor=OPERATOR)
        snoozes.snooze("handbook", 3, actor=OPERATOR)
        notices.post_to_webhooks("day 1", "checkpoint", {"size": 2})
        run()
        run()

    def types(self):
        return [request.json["type"] for request in self.receiver.requests]

    def change(self, action):
        fields = {"channel": Channel.objects.get().pk, "action": action}
        return self.client.post("/outbox/channels/change", fields, follow=True).text

    def test_each_new_event_arrives_once_as_it_is_in_the_log_and_verifies_with_the_secret_shown_once(self):
        secret = self.add("reviews")
        self.act()
        (request,) = self.receiver.requests
        payload = Webhook(secret).verify(request.body, request.headers)
        assert (payload["type"], payload["data"]) == ("review", json.loads(LogEntry.objects.get(kind="review").body))
        assert secret not in f"{self.client.get('/outbox/webhooks').text} {list(Channel.objects.values())}"

    @pytest.mark.parametrize(
        ("topic", "types"), [("everything", ["checkpoint", "review", "snoozed"]), ("checkpoints", ["checkpoint"])]
    )
    def test_a_topic_chooses_what_is_sent(self, topic, types):
        self.add(topic)
        self.act()
        assert self.types() == types

    @pytest.mark.parametrize("status", [500, 307, 404])
    def test_after_an_error_events_go_on_in_order_and_the_repeat_has_the_same_id(self, later, monkeypatch, status):
        monkeypatch.setattr(webhook_feed, "BATCH", 2)
        self.add()
        self.receiver.answers.append((status, {"Location": f"{self.receiver.url}/elsewhere"}, ""))
        for days in range(1, 6):
            snoozes.snooze("handbook", days, actor=OPERATOR)
        run()
        run()
        assert len(self.receiver.requests) == 1
        later(seconds=11)
        for _ in range(3):
            run()
        first, *rest = self.receiver.requests
        positions = list(
            LogEntry.objects.filter(kind="snoozed").order_by("position").values_list("position", flat=True)
        )
        assert [request.json["data"]["position"] for request in rest] == positions
        assert first.headers["webhook-id"] == rest[0].headers["webhook-id"]

    def test_gone_switches_it_off_and_switching_it_on_loses_no_event(self):
        self.add("reviews")
        self.receiver.answers.append((410, {}, ""))
        self.act()
        reviews.review("handbook", "needs_changes", actor=OPERATOR)
        run()
        assert (len(self.receiver.requests), Channel.objects.get().enabled) == (1, False)
        self.change("on")
        run()
        run()
        outcomes = [request.json["data"]["outcome"] for request in self.receiver.requests[1:]]
        assert outcomes == ["still_current", "needs_changes"]

    def test_a_retry_or_a_test_says_that_it_is_off_and_promises_nothing(self):
        self.add("reviews")
        self.receiver.answers.append((410, {}, ""))
        self.act()
        failed = Message.objects.failed().get()
        pages = [self.client.post("/outbox/retry", fields, follow=True).text for fields in ({"message": failed.pk}, {})]
        for page in (*pages, self.change("test")):
            assert "is off, and gets nothing until you switch it on" in page and "few seconds" not in page
        assert failed.channel.messages.get().state == "failed"
        assert "answered 410" in self.client.get("/outbox/webhooks").text

    def test_an_older_tab_does_not_remove_one_that_has_been_switched_on_again(self):
        self.add()
        assert "was not removed" in self.change("remove")
        assert Channel.objects.exists()

    def test_an_admin_tests_switches_off_and_removes_it_and_the_log_says_so(self):
        self.add("checkpoints")
        for action in ("test", "off", "remove"):
            self.change(action)
            run()
        kinds = [event.kind for event in LogEntry.objects.order_by("position").events() if "channel" in event.kind]
        assert kinds == ["channel_added", "channel_disabled", "channel_removed"]
        assert (self.types(), Channel.objects.count()) == (["test"], 0)

    def test_an_address_that_is_not_public_is_refused_when_added_and_when_used(self, settings):
        self.add()
        settings.PRIVATE_HOSTS = []
        page = self.client.post("/outbox/webhooks", {"url": self.receiver.url, "topic": "reviews"}).text
        self.act()
        assert (
            "ATTEST_PRIVATE_HOSTS" in page and "ATTEST_PRIVATE_HOSTS" in Message.objects.exclude(error="").get().error
        )
        assert (Channel.objects.count(), self.receiver.requests) == (1, [])


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"url": "127.0.0.1/hook"}, "starting with https://"),
        ({"url": "ftp://127.0.0.1/"}, "starting with https://"),
        ({"url": "http://127.0.0.1:99999/"}, "starting with https://"),
        ({"url": "http://[::1/"}, "starting with https://"),
        ({"team": ADA}, "is not a team"),
        ({"team": "#PLATFORM"}, "already"),
        ({"kind": "webhook"}, "Select a valid choice"),
    ],
)
def test_a_channel_that_cannot_work_is_refused_with_the_reason(slack, given, reason):
    client, good = make.signed_in(make.admin()), {"team": "#platform", "kind": "slack", "url": slack.url}
    assert client.post("/outbox/channels", good).status_code == 302
    assert reason in client.post("/outbox/channels", good | {"team": "#other"} | given).text
    assert Channel.objects.count() == 1


def test_a_channel_for_a_team_that_owns_nothing_is_added_with_a_warning(slack):
    make.lapsed(owner="#platform")
    client = make.signed_in(make.admin())
    for team in ("#platform", "#platfrom"):
        page = client.post("/outbox/channels", {"team": team, "kind": "slack", "url": slack.url}, follow=True).text
        assert ("owns no tracked document" in page) == (team == "#platfrom")


def test_a_service_that_is_away_is_named_and_tried_again(slack):
    add_slack(slack)
    slack.server_close()
    run()
    waiting = Message.objects.waiting().get()
    assert waiting.error == "127.0.0.1 cannot be reached (ConnectError)." and waiting.due_at > timezone.now()
