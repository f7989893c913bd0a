"""Puts a new policy in force, together with the classes and due dates that follow from it."""

from msgspec.structs import replace

from attest.core import bulk
from attest.core.clock import clock
from attest.core.errors import Conflict
from attest.documents import policies, revisions, storage
from attest.documents.limits import check_text
from attest.documents.models import Document, PolicyVersion
from attest.history.events import Actor
from attest.history.log import Write, head, writing
from scoring.policy import MAX_POLICY_LENGTH, Policy, read_policy


def apply_policy(text: str, *, actor: Actor, comment: str = "", based_on: str | None = None) -> int:
    """`based_on` is the text that was edited: a change made by someone else since then is not overwritten."""
    text = check_text(text.replace("\r\n", "\n"), "policy", MAX_POLICY_LENGTH)
    check_text(comment, "comment")
    policy = read_policy(text)

    # Matching every title can take seconds, so it is done before the lock that owners' clicks wait for.
    matched_at = head().revision
    new_classes: dict[str, str] = {}
    if policy.rules != policies.current().rules:
        new_classes = _new_classes(policy)

    with writing(actor) as write:
        old_text = policies.text()
        if old_text == text:
            return write.revision
        if based_on is not None and based_on != old_text:
            raise Conflict("Someone changed the policy while you were editing it. Look at it again.", "policy")

        author = actor.email_or_name
        PolicyVersion.objects.create(revision=write.revise(), text=text, at=write.now, author=author, comment=comment)
        write.record("policy", comment=comment or None, before={"policy": old_text}, after={"policy": text})

        old_policy = read_policy(old_text)
        if policy.rules != old_policy.rules:
            _update_classes(write, policy, new_classes, matched_at)
        if policy.review != old_policy.review:
            update_due_dates()
    return write.revision


def _new_classes(policy: Policy) -> dict[str, str]:
    """For each document whose class the policy would change."""
    new_classes = {}
    for state in revisions.latest_states():
        doc_class = storage.derive(state, policy).doc_class
        if doc_class != state.doc_class:
            new_classes[state.id] = doc_class
    return new_classes


def _update_classes(write: Write, policy: Policy, new_classes: dict[str, str], matched_at: int) -> None:
    """`new_classes` holds for the revision `matched_at`. Documents that have changed since are matched afresh."""
    changed_since = {public_id for public_id, _ in revisions.changes(matched_at, write.start.revision)}
    for batch in bulk.batches(sorted(new_classes.keys() - changed_since), storage.BATCH):
        stored = storage.load(batch)
        moved = [replace(state, doc_class=new_classes[state.id]) for state in stored.values()]
        storage.save_derived(write, moved, stored, policy)
    for batch in bulk.batches(sorted(changed_since), storage.BATCH):
        stored = storage.load(batch)
        storage.save(write, stored.values(), stored)


def update_due_dates() -> None:
    """Works them out again under the policy and the time zone in force. Call it with the register locked.

    A due date is no part of a document's state, so it makes no revision.
    """
    policy = policies.current()
    now = clock()
    for batch in storage.load_in_batches(Document.objects.tracked().filter(reviewed_at__isnull=False)):
        moved = []
        for pk, public_id, old_due_on in Document.objects.with_ids(batch).values_list("pk", "public_id", "due_on"):
            due_on = policy.due_on(batch[public_id], now)
            if due_on != old_due_on:
                moved.append(Document(pk=pk, due_on=due_on))
        Document.objects.bulk_update(moved, ["due_on"], batch_size=250)
