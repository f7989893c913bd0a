"""A draft under four eyes reaches someone who may approve it."""

import random

import pytest

from attest.core.clock import clock
from attest.documents import approvals, permissions, queue
from attest.documents.actions import editing, reviews
from attest.documents.actions.policy import apply_policy
from attest.documents.state import DocumentState
from attest.history.events import OPERATOR
from attest.notifications.models import ReviewRequest
from tests import make
from tests.notifications.scenes import ADA, BOB, ROOT, link, recipients, run, text, titles

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def four_eyes():
    apply_policy('review.four_eyes = ["policy"]', actor=OPERATOR)


def submit(submitter, owner):
    editing.add("leave", actor=submitter.acting(), owner=owner, given_class="policy", title="Leave policy")


def test_the_rest_of_the_team_is_asked_and_neither_the_submitter_nor_an_admin(mailbox, client):
    ada, admin = make.person(), make.admin()
    make.team("#people", ada, make.person(BOB))
    submit(ada, "#people")
    run()
    assert (recipients(mailbox), titles(mailbox.messages[0])) == ([BOB], ["Leave policy"])
    assert "to decide about a draft" in client.get(link(mailbox.messages[0])).text
    assert "Leave policy" not in make.signed_in(admin).get("/").text


def test_an_admin_is_asked_if_only_the_submitter_answers_for_it_and_can_approve_from_the_queue(mailbox, settings):
    settings.FALLBACK_OWNER = make.person(BOB).email  # who may not approve it
    submit(make.person(), ADA)
    admin = make.signed_in(make.admin())
    run()
    assert (recipients(mailbox), titles(mailbox.messages[0])) == ([ROOT], ["Leave policy"])
    assert "key=" not in text(mailbox.messages[0]), "a link carries no role"
    assert not ReviewRequest.objects.exists(), "its owner has left nothing unanswered"

    assert "Leave policy" in admin.get("/").text
    assert 'value="approve"' in admin.get("/queue/review", follow=True).text
    admin.post("/documents/act", {"document": "leave", "action": "approve", "from": "queue"})
    assert make.stored("leave").approval_state == "approved"


def test_the_submitter_is_told_that_someone_else_approves_in_place_of_a_button_that_would_refuse():
    ada = make.person()
    submit(ada, ADA)
    for path in ("/", "/queue/review", "/documents/view?id=leave"):
        page = make.signed_in(ada).get(path, follow=True).text
        assert "Someone else must approve it" in page and 'value="approve"' not in page


def test_an_approver_who_asks_for_changes_is_left_alone_until_the_task_is_back(mailbox, later):
    submit(make.person(), ADA)
    reviews.review("leave", "needs_changes", actor=make.admin().acting())
    run()
    assert not mailbox.messages
    later(days=31)
    run()
    assert recipients(mailbox) == [ADA, ROOT]


@pytest.mark.parametrize("seed", range(4))
def test_admins_get_exactly_the_drafts_that_only_their_submitter_answers_for(seed, settings):
    chance = random.Random(seed)
    people = [make.person(f"p{n}@example.org", is_active=n > 0) for n in range(5)]
    make.admin()
    for n in range(4):
        make.team(f"#t{n}", *chance.sample(people, n % 3), lead=chance.choice([None, None, *people]))
    for person in chance.sample(people, 2):
        person.delegates.add(chance.choice(people))
    settings.FALLBACK_OWNER = people[seed].email

    addresses = [*(person.email for person in people), "guest@example.org", ROOT]
    owners = [*addresses, "#t0", "#t1", "#t2", "#t3"]
    drafts = [
        DocumentState(
            id=f"d{n}",
            approval_state="draft",
            given_class="policy",
            owner=chance.choice(["", *owners]),
            delegates=tuple(chance.sample(owners, chance.choice([0, 0, 1]))),
            submitted_by=chance.choice(addresses),
        )
        for n in range(150)
    ]
    make.documents(*drafts)

    answered = {address: set(permissions.assigned_to(address).primary_keys()) for address in addresses}
    alone = set()
    for draft in drafts:
        if not any(draft.id in answered[address] for address in addresses if address != draft.submitted_by):
            alone.add(draft.id)
    second_admin = make.admin("second@example.org").email
    if seed == 0:  # the fallback owner has left, so the new admin stands in for orphans anyway
        alone -= set(permissions.assigned_to(second_admin).primary_keys())
    assert approvals.left_to_admin(second_admin) == alone != set()

    for address in addresses:
        pressing = queue.pressing_documents(queue.asked_of(address), clock().today, reader=address)
        assert not pressing.filter(submitted_by=address).exists()
