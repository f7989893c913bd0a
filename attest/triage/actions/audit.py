"""Drawing a sample for the class audit, and recording the verdicts on it.

Each takes the register's lock. Locking a draw's own row could deadlock with an import that deletes its document.
"""

from django.db import transaction
from django.utils import timezone

from attest.core.errors import Conflict, Refused
from attest.documents.actions import editing
from attest.documents.models import Document
from attest.history.events import Actor
from attest.history.log import lock_register
from attest.triage.models import Draw, DrawQuerySet
from scoring.rules import normalise_class_name

SAMPLE_SIZE = 20


@transaction.atomic
def draw_sample(doc_class: str) -> int:
    """Replaces the class's waiting sample with documents not yet found to be of that class. Returns its size."""
    lock_register()

    confirmed = Draw.objects.filter(actual=doc_class).values("document")
    candidates = Document.objects.filter(doc_class=doc_class).exclude(pk__in=confirmed)
    sample = list(candidates.only("given_class").order_by("?")[:SAMPLE_SIZE])

    Draw.objects.waiting().filter(predicted=doc_class).delete()
    Draw.objects.filter(document__in=sample).delete()
    Draw.objects.bulk_create(
        Draw(document=document, predicted=doc_class, given_class=document.given_class) for document in sample
    )
    return len(sample)


@transaction.atomic
def judge(public_id: str, actual: str, *, actor: Actor) -> None:
    """A confirmation changes nothing in the register. A correction gives the document its class, whatever the rules."""
    actual = normalise_class_name(actual)
    if not actual:
        raise Refused("Name the class that the document belongs to.", "actual")

    lock_register()
    draw = _draws_of(public_id).first()
    if draw is None:
        raise Conflict("That document is no longer in the sample.")
    if draw.actual not in ("", actual):
        raise Conflict(f"That document has been judged already, as {draw.actual}.")

    draw.actual = actual
    draw.judged_at = timezone.now()
    if draw.is_mistake:
        editing.edit(public_id, given_class=actual, actor=actor)
    draw.save()


@transaction.atomic
def skip(public_id: str) -> None:
    lock_register()
    _draws_of(public_id).waiting().delete()


@transaction.atomic
def undo_verdict(public_id: str, *, actor: Actor) -> None:
    """Takes back a verdict, and its correction unless the class has been set again since."""
    lock_register()
    draw = _draws_of(public_id).judged().select_related("document").first()
    if draw is None:
        return

    if draw.is_mistake and draw.document.given_class == draw.actual:
        editing.edit(public_id, given_class=draw.given_class, actor=actor)

    draw.actual = ""
    draw.judged_at = None
    draw.save()


def _draws_of(public_id: str) -> DrawQuerySet:
    return Draw.objects.filter(document__public_id=public_id)
