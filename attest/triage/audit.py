"""The class audit's results: the draws that count, and the accuracy and the mistakes that their verdicts show."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from attest.documents.models import Document
from attest.triage import classes
from attest.triage.models import Draw
from scoring.policy import Policy
from scoring.rules import classify

# For each class drawn from, how often each class was the right one.
ConfusionTable = dict[str, Counter[str]]


@dataclass(frozen=True)
class Mistake:
    """The documents of one class that were taken for another."""

    predicted: str
    actual: str
    predicted_sign: int
    actual_sign: int
    documents: list[Document]

    @property
    def wrongly_held_back(self) -> bool:
        return self.predicted_sign == classes.HELD_BACK and self.actual_sign != classes.HELD_BACK


def list_current_draws(policy: Policy) -> list[Draw]:
    """The draws that still say something about the register, in the order drawn."""
    draws = Draw.objects.with_documents().order_by("pk")
    return [draw for draw in draws if _is_current(draw, policy)]


def find_last_verdict(doc_class: str) -> Draw | None:
    return Draw.objects.judged().filter(predicted=doc_class).with_documents().order_by("judged_at").last()


def build_confusion_table(draws: Iterable[Draw]) -> ConfusionTable:
    table: ConfusionTable = {}
    for draw in draws:
        if draw.actual:
            verdicts = table.setdefault(draw.predicted, Counter())
            verdicts[draw.actual] += 1
    return table


def list_mistakes(draws: Iterable[Draw], policy: Policy) -> list[Mistake]:
    """The worst first."""
    documents_by_classes = defaultdict(list)
    for draw in draws:
        if draw.is_mistake:
            documents_by_classes[draw.predicted, draw.actual].append(draw.document)

    mistakes = [
        Mistake(
            predicted=predicted,
            actual=actual,
            predicted_sign=classes.get_sign(policy, predicted),
            actual_sign=classes.get_sign(policy, actual),
            documents=documents,
        )
        for (predicted, actual), documents in documents_by_classes.items()
    ]
    return sorted(mistakes, key=_severity, reverse=True)


def _is_current(draw: Draw, policy: Policy) -> bool:
    """A draw stops counting when its document changes class, or the rules would no longer predict what they did."""
    expected_class = draw.actual or draw.predicted
    if draw.document.doc_class != expected_class:
        return False

    prediction = draw.given_class or classify(policy.rules, draw.document)
    return prediction == draw.predicted


def _severity(mistake: Mistake) -> tuple[bool, int, int]:
    """A sort key. Worst is a document wrongly held back; then the further off the term's sign, and the commoner."""
    sign_error = abs(mistake.predicted_sign - mistake.actual_sign)
    return mistake.wrongly_held_back, sign_error, len(mistake.documents)
