"""One pass over the register with a list of rules: all that the triage pages need to know of it as a whole."""

import heapq
import math
from collections import Counter, defaultdict
from datetime import datetime

import msgspec
from django.utils import timezone
from msgspec import Struct

from attest.core import bulk
from attest.documents import policies, revisions
from attest.documents.models import Revision
from attest.documents.state import DocumentState
from attest.history.log import head
from attest.triage.models import KeptSurvey
from attest.triage.starters import STARTERS
from scoring.facts import UNKNOWN_CLASS
from scoring.rules import Rule, first_match

EXAMPLES = 5
PLACES = 8
SHORTLIST = 1_000
MOST_CHANGES_MISSED = 500


class Tally(Struct):
    count: int = 0
    examples: list[tuple[str, str]] = []

    def add(self, document: DocumentState) -> None:
        self.count += 1
        if self.count <= EXAMPLES:
            self.examples.append((document.id, document.name))


class Survey(Struct, frozen=True, kw_only=True):
    at: datetime
    revision: int
    rules: tuple[Rule, ...]
    classes: dict[str, int]
    given: int  # documents that have their class from a source or a person
    caught: list[tuple[Rule, Tally]]  # for each rule, in order
    offered: list[tuple[Rule, Tally]]  # the starter rules that would catch some of what is left
    moves: list[tuple[str, str, Tally]]  # from the class stored to the class by these rules
    places: list[tuple[str, str, int]]  # where most of what is left lies: a rule's condition, its value, a count
    shortlist: dict[str, list[str]]  # each class's untracked documents, the last edited first

    @property
    def total(self) -> int:
        return sum(self.classes.values())

    @property
    def unknown(self) -> int:
        return self.classes.get(UNKNOWN_CLASS, 0)

    @property
    def coverage(self) -> float | None:
        return 1 - self.unknown / self.total if self.total else None

    @property
    def by_rules(self) -> int:
        return sum(tally.count for _, tally in self.caught)


def current() -> Survey:
    """The survey for the rules in force. It is kept until 1% of the register, or 500 documents, have changed."""
    rules, body = policies.current().rules, KeptSurvey.objects.values_list("body", flat=True).first()
    if body and (kept := msgspec.json.decode(body, type=Survey)).rules == rules:
        enough = min(kept.total // 100 + 1, MOST_CHANGES_MISSED)
        if Revision.objects.filter(number__gt=kept.revision)[:enough].count() < enough:
            return kept
    survey = take(rules)
    KeptSurvey.objects.update_or_create(pk=1, defaults={"body": msgspec.json.encode(survey).decode()})
    return survey


def take(rules: tuple[Rule, ...]) -> Survey:
    revision, given = head().revision, 0
    classes, places = Counter[str](), Counter[tuple[str, str]]()
    starters = [rule for rule in STARTERS if rule not in rules]
    catches = {rule: Tally() for rule in (*rules, *starters)}
    moves = defaultdict[tuple[str, str], Tally](Tally)
    untracked = defaultdict[str, list[tuple[float, str]]](list)
    for batch in bulk.batches(revisions.latest_states(), revisions.BATCH):
        for document in batch:
            if doc_class := document.given_class:
                given += doc_class != UNKNOWN_CLASS
            elif rule := first_match(rules, document):
                doc_class = rule.doc_class
                catches[rule].add(document)
            else:
                doc_class = UNKNOWN_CLASS
                places.update(_places(document))
                if starter := first_match(starters, document):
                    catches[starter].add(document)
            classes[doc_class] += 1
            if doc_class != document.doc_class:
                moves[document.doc_class, doc_class].add(document)
            if not document.tracked:
                untracked[doc_class].append((_staleness(document), document.id))
        # Cut after each batch, to keep memory flat.
        untracked.update({name: heapq.nsmallest(SHORTLIST, found) for name, found in untracked.items()})
    return Survey(
        at=timezone.now(),
        revision=revision,
        rules=rules,
        classes=dict(classes.most_common()),
        given=given,
        caught=[(rule, catches.pop(rule, Tally())) for rule in rules],
        offered=[(rule, tally) for rule, tally in catches.items() if tally.count],
        moves=[(*move, tally) for move, tally in moves.items()],
        places=[(*place, count) for place, count in places.most_common(PLACES)],
        shortlist={name: [one for _, one in found] for name, found in untracked.items()},
    )


def _places(document: DocumentState) -> list[tuple[str, str]]:
    folder, slash, _ = document.path.lstrip("/").partition("/")
    named = {"space": document.space, "path_prefix": slash and f"{folder}/", "template": document.template}
    return [place for place in named.items() if place[1]]


def _staleness(document: DocumentState) -> float:
    return -document.updated_at.toordinal() if document.updated_at else math.inf
