"""The class audit: random draws from a class, a person's verdict on each, and the accuracy that follows."""

from collections import Counter
from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone
from msgspec import Struct

from attest.core.errors import Conflict, Refused
from attest.documents import storage
from attest.documents.actions import editing
from attest.documents.models import Document
from attest.documents.state import DocumentState
from attest.history.events import Actor
from attest.triage.classes import sign
from attest.triage.models import Draw
from scoring.policy import Policy
from scoring.rules import class_by, class_name

SAMPLE = 20


class Case(Struct, frozen=True):
    document: DocumentState
    predicted: str
    actual: str


class Mistake(Struct, frozen=True):
    predicted: str
    actual: str
    documents: list[DocumentState]
    sign_given: int
    sign_due: int

    @property
    def gravity(self) -> tuple[bool, int, int]:
        """Worst is a document wrongly held back; then the further off the term's sign, and the commoner."""
        return self.sign_given < 0 <= self.sign_due, abs(self.sign_given - self.sign_due), len(self.documents)


def draw(doc_class: str) -> int:
    """Replaces the class's waiting sample with documents that have not been found to be of that class."""
    settled = Draw.objects.filter(actual=doc_class).values("document")
    ids = (
        Document.objects.filter(doc_class=doc_class)
        .exclude(public_id__in=settled)
        .order_by("?")
        .values_list("public_id", flat=True)
    )
    drawn = storage.load(chosen := list(ids[:SAMPLE]))
    with transaction.atomic():
        (Draw.objects.filter(predicted=doc_class, actual="") | Draw.objects.filter(document__in=chosen)).delete()
        draws = [Draw(document=one, predicted=doc_class, given_class=drawn[one].given_class) for one in chosen]
        return len(Draw.objects.bulk_create(draws, ignore_conflicts=True))


def cases(policy: Policy) -> list[Case]:
    """The draws that still say something about the register: a change of rules drops those that it moves."""
    documents = {
        one.id: one for one in storage.states_of(Document.objects.filter(public_id__in=Draw.objects.values("document")))
    }
    return [
        Case(document, drawn.predicted, drawn.actual)
        for drawn in Draw.objects.order_by("id")
        if (document := documents.get(drawn.document))
        and document.doc_class == (drawn.actual or drawn.predicted)
        and drawn.predicted == (drawn.given_class or class_by(policy.rules, document))
    ]


@transaction.atomic
def judge(document_id: str, actual: str, *, actor: Actor) -> None:
    """A confirmation changes nothing in the register. A correction gives the document its class, whatever the rules."""
    if not (actual := class_name(actual)):
        raise Refused("Name the class that the document belongs to.", "actual")
    if not (drawn := Draw.objects.select_for_update().filter(document=document_id).first()):
        raise Conflict("That document is no longer in the sample.")
    if drawn.actual not in ("", actual):
        raise Conflict(f"That document has been judged already, as {drawn.actual}.")
    if actual != drawn.predicted:
        editing.edit(document_id, given_class=actual, actor=actor)
    drawn.actual, drawn.judged_at = actual, timezone.now()
    drawn.save()


def skip(document_id: str) -> None:
    Draw.objects.filter(document=document_id, actual="").delete()


def last_judged(doc_class: str) -> Draw | None:
    return Draw.objects.filter(predicted=doc_class).exclude(actual="").order_by("judged_at").last()


@transaction.atomic
def undo(document_id: str, *, actor: Actor) -> None:
    """Takes back a verdict, and its correction unless the class has been set again since."""
    for drawn in Draw.objects.select_for_update().filter(document=document_id).exclude(actual=""):
        if drawn.predicted != drawn.actual == Document.objects.get(public_id=document_id).given_class:
            editing.edit(document_id, given_class=drawn.given_class, actor=actor)
        drawn.actual, drawn.judged_at = "", None
        drawn.save()


def confusion(judged: Sequence[Case]) -> dict[str, Counter[str]]:
    """For each class drawn from, how often each class was the right one."""
    table: dict[str, Counter[str]] = {}
    for case in judged:
        table.setdefault(case.predicted, Counter())[case.actual] += 1
    return table


def mistakes(judged: Sequence[Case], policy: Policy) -> list[Mistake]:
    """The gravest first."""
    found: dict[tuple[str, str], Mistake] = {}
    for case in judged:
        if case.actual != case.predicted:
            blank = Mistake(case.predicted, case.actual, [], sign(policy, case.predicted), sign(policy, case.actual))
            found.setdefault((case.predicted, case.actual), blank).documents.append(case.document)
    return sorted(found.values(), key=lambda one: one.gravity, reverse=True)
