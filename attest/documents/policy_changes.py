"""Puts a new policy in force, together with the classes and due dates that follow from it."""

from collections.abc import Mapping

from msgspec.structs import replace

from attest.core.clock import clock
from attest.core.errors import Conflict
from attest.documents import policies, register
from attest.documents.document import check_text
from attest.documents.models import Entry, PolicyVersion
from attest.history.events import Actor
from attest.history.log import Write, head, writing
from scoring.policy import MAX_POLICY_LENGTH, Policy, read_policy


def apply_policy(text: str, *, actor: Actor, comment: str = "", based_on: str | None = None) -> int:
    """`based_on` is the text that was edited: a change made by someone else since then is not overwritten."""
    text = check_text(text.replace("\r\n", "\n"), "policy", MAX_POLICY_LENGTH)
    check_text(comment, "comment")
    policy = read_policy(text)
    # Matching every title can take seconds, so it is done before the lock that owners' clicks wait for.
    seen = head().revision
    new_classes = _new_classes(policy) if policy.rules != policies.current().rules else {}
    with writing(actor) as write:
        if (old_text := policies.text()) == text:
            return write.revision
        if based_on is not None and based_on != old_text:
            raise Conflict("Someone changed the policy while you were editing it. Look at it again.", "policy")
        old, now = read_policy(old_text), clock(write.now)
        author = actor.email or actor.name
        PolicyVersion.objects.create(revision=write.revise(), text=text, at=write.now, author=author, comment=comment)
        write.record("policy", comment=comment or None, before={"policy": old_text}, after={"policy": text})
        if policy.rules != old.rules:
            _reclass(write, policy, new_classes, seen)
        if policy.review != old.review:
            for batch in register.batches(Entry.objects.tracked()):
                due = [Entry(id=document.id, due_on=policy.due_on(document, now)) for document in batch]
                Entry.objects.bulk_update(due, ["due_on"], 250)
    return write.revision


def _new_classes(policy: Policy) -> dict[str, str]:
    """For each document whose class the policy would change."""
    classed = ((one, register.derived(one, policy).doc_class) for one in register.everything())
    return {one.id: doc_class for one, doc_class in classed if doc_class != one.doc_class}


def _reclass(write: Write, policy: Policy, new_classes: Mapping[str, str], seen: int) -> None:
    """`new_classes` holds for the revision `seen`. Documents that have changed since then are classed afresh."""
    since = {document for document, _ in register.changes(seen, write.start.revision)}
    ids = sorted(since | new_classes.keys())
    for start in range(0, len(ids), register.BATCH):
        stored = register.load(ids[start : start + register.BATCH])
        moved = [replace(one, doc_class=new_classes[one.id]) for one in stored.values() if one.id not in since]
        register.store(write, moved, stored, policy)
        register.save(write, [one for one in stored.values() if one.id in since], stored)
