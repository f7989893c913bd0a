"""What a sweep and a delivery cost, counted in queries and connections, and that saving them misses nobody."""

import random

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from msgspec.structs import replace

from attest.core import bulk
from attest.core.clock import clock
from attest.documents.actions.policy import apply_policy
from attest.documents.models import Document
from attest.documents.state import DocumentState
from attest.history.events import OPERATOR
from attest.notifications import delivery, digests, escalation, schedule
from attest.notifications.models import Message
from tests import make
from tests.notifications.scenes import recipients, run

pytestmark = pytest.mark.django_db
QUERIES_FOR_A_DIGEST = 21


def address(number):
    return f"owner{number}@example.org"


def lapsed(number, **fields):
    state = DocumentState(id=f"d{number}", owner=address(number), approval_state="approved", reviewed_at=make.ago(400))
    return replace(state, **fields)


def list_queries(action):
    with CaptureQueriesContext(connection) as queries:
        action()
    return [query["sql"] for query in queries]


def record_senders(mailbox, *, limit=None, hangs_up=False):
    """Returns a list that gets the connection of each message. A connection takes only `limit` of them."""
    sessions = []

    async def answer(server, session, envelope, sender, options):
        if sessions.count(session) == limit:
            if hangs_up:
                server.transport.close()
            return "421 4.4.2 Too many messages on this connection"
        sessions.append(session)
        envelope.mail_from = sender
        return "250 OK"

    mailbox.handle_MAIL = answer
    return sessions


def test_an_owner_costs_the_sweep_no_query_and_their_digest_is_built_once(mailbox):
    idle = list_queries(run)
    make.documents(*map(lapsed, range(20)))

    sweeping = list_queries(schedule.sweep)
    delivering = list_queries(delivery.deliver)

    assert len(mailbox.messages) == 20
    assert len(sweeping) <= len(idle) + 1  # which puts them in the outbox
    assert len(delivering) <= len(idle) + 20 * QUERIES_FOR_A_DIGEST
    assert sum("may_mislead" in query for query in sweeping + delivering) == 20


@pytest.mark.parametrize("count", [bulk.SHORT_LIST - 1, bulk.SHORT_LIST, bulk.SHORT_LIST + 1])
def test_short_and_long_queues_are_counted_and_ordered_alike(count):
    make.documents(*(lapsed(0, id=f"d{number:03}", reviewed_at=make.ago(400 + number)) for number in range(count)))

    digest = digests.build_for_person(address(0), clock().today)

    assert digest.content.subject == f"{count} documents need your review"
    assert digest.content.notes == (f"And {count - 10} more in your queue.",)
    assert digest.linked_documents[0].public_id == f"d{count - 1:03}"


def test_a_sweep_reads_the_log_once():
    assert sum("history_event" in query for query in list_queries(schedule.sweep)) == 1


def test_those_who_are_not_due_cost_an_idle_sweep_no_queries(mailbox):
    def add_people(numbers):
        for number in numbers:
            make.person(address(number), is_active=number % 2 == 0)
            make.team(f"#team{number}", lead=make.person(f"lead{number}@example.org"))
            delegates = (f"delegate{number}@example.org",)
            make.documents(
                lapsed(number), lapsed(number, id=f"c{number}", reviewed_at=make.ago(1), delegates=delegates)
            )
        escalation.open_requests(Document.objects.all(), make.ago(60).date())
        run()

    add_people(range(2))
    with_few = list_queries(schedule.sweep)
    add_people(range(2, 10))

    assert len(list_queries(schedule.sweep)) == len(with_few)
    assert len(mailbox.messages) == 5


@pytest.mark.parametrize("seed", range(12))
def test_the_sweep_finds_just_those_whose_digest_would_say_something(seed):
    rng = random.Random(seed)
    apply_policy('review.four_eyes = ["policy"]', actor=OPERATOR)
    addresses = [address(number) for number in range(10)]
    people = [
        make.person(email, rng.choice(["admin", "member", "member"]), is_active=rng.random() < 0.8)
        for email in addresses[:8]
    ]
    for name in ("#a", "#b"):
        make.team(name, *rng.sample(people, 2), lead=rng.choice([*people, None]))
    people[0].delegates.add(people[1])
    for number in range(6):
        owner = rng.choice([*addresses, "#a", "#b", "#empty", ""])
        submitter = rng.choice([owner, owner, *addresses])
        draft = {"approval_state": "draft", "given_class": "policy", "submitted_by": submitter}
        fields = rng.choice([{}, {}, draft, {"reviewed_at": make.ago(1)}])
        make.documents(lapsed(number, owner=owner, delegates=tuple(rng.sample(addresses, number % 2)), **fields))
    escalation.open_requests(rng.sample(list(Document.objects.order_by("pk")), 3), make.ago(60).date())

    today = clock().today
    due = schedule.find_due_digests(timezone.now(), any_day=True)
    built = {email: digests.build_for_person(email, today) for email in addresses}
    subjects = {email: digest.content.subject for email, digest in built.items() if digest}
    assert {message.to: digests.find_subject(message, today) for message in due} == subjects


def test_the_mail_of_one_delivery_shares_a_connection(mailbox):
    sessions = record_senders(mailbox)
    make.documents(*map(lapsed, range(5)))
    run()
    assert (len(mailbox.messages), len(set(sessions))) == (5, 1)


@pytest.mark.parametrize("hangs_up", [False, True])
def test_a_server_that_takes_only_two_messages_on_a_connection_delays_none(mailbox, hangs_up):
    sessions = record_senders(mailbox, limit=2, hangs_up=hangs_up)
    make.documents(*map(lapsed, range(5)))
    run()

    assert recipients(mailbox) == [address(number) for number in range(5)]
    assert len(set(sessions)) == 3
    assert set(Message.objects.values_list("state", "attempts", "error")) == {("sent", 1, "")}
