"""Each stretch that a document spent lapsed, worked out from its revisions and the policy's."""

import heapq
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta
from itertools import groupby, zip_longest
from operator import itemgetter
from typing import NamedTuple

from django.db.models import OuterRef, Subquery
from msgspec import Struct

from attest.documents.models import Document, PolicyVersion
from attest.documents.state import DocumentState, decode
from attest.history.models import Commit
from attest.reports.past_register import revisions
from attest.reports.review_record import withdrawn
from attest.reports.selection import Selection
from scoring.policy import Policy, read_policy

# A revision's number and time, and what came into force with it.
Change = tuple[int, datetime, DocumentState | Policy]


class Lapse(Struct, frozen=True, kw_only=True, gc=False):
    document: str
    title: str | None
    owner: str | None
    doc_class: str
    due_on: date | None
    lapsed_from: date
    lapsed_until: date | None
    days: int
    status_after: str | None
    reviewed_on: date | None


class Spell(NamedTuple):
    """From `since` to the next spell, a document had these facts and this due date."""

    since: date
    document: DocumentState
    due_on: date | None


def rows(selection: Selection) -> Iterator[Lapse]:
    for spells in _timelines(selection):
        run: list[Spell] = []
        for spell, following in zip_longest(spells, spells[1:]):
            end = following.since if following else selection.clock.today
            if spell.document.status(spell.due_on, end) != "lapsed":
                continue
            run.append(spell)
            if not following or following.document.status(following.due_on, end) != "lapsed":
                lapse = _lapse(run, following, end, selection)
                if selection.overlaps(lapse.lapsed_from, end) and any(selection.covers(one.document) for one in run):
                    yield lapse
                run = []


def _lapse(run: list[Spell], following: Spell | None, end: date, selection: Selection) -> Lapse:
    first, last = run[0], run[-1].document
    start = max(first.since, (first.due_on or first.since) + timedelta(1))
    review = following.document.reviewed_at if following else None
    return Lapse(
        document=last.id,
        title=last.title or None,
        owner=last.owner or None,
        doc_class=last.doc_class,
        due_on=first.due_on,
        lapsed_from=start,
        lapsed_until=end if following else None,
        days=(end - start).days + 1,
        status_after=following.document.status(following.due_on, end) if following else None,
        reviewed_on=selection.day(review) if review and review != last.reviewed_at else None,
    )


def _timelines(selection: Selection) -> Iterator[list[Spell]]:
    """The spells of each tracked document. A withdrawn review starts none."""
    taken_back = withdrawn(selection)
    versions = PolicyVersion.objects.filter(revision__lte=selection.head.revision).order_by("revision")
    policies = [(version.revision, version.at, read_policy(version.text)) for version in versions]
    tracked = revisions(selection).filter(document__in=Document.objects.tracked().values("public_id")).exclude(state="")
    dated = tracked.annotate(at=Subquery(Commit.objects.filter(revision=OuterRef("number")).values("at")))
    states = dated.order_by("document", "id").values_list("document", "number", "at", "state")
    for _, own in groupby(states.iterator(), itemgetter(0)):
        revised = ((number, at, decode(state)) for _, number, at, state in own)
        standing = ((number, at, new) for number, at, new in revised if new.last_review not in taken_back)
        yield _spells(heapq.merge(standing, policies, key=itemgetter(0)), selection)


def _spells(changes: Iterable[Change], selection: Selection) -> list[Spell]:
    """One for each revision. The first reaches back, as the register of a past day does."""
    document, policy, spells = None, read_policy(), list[Spell]()
    for (_, at), together in groupby(changes, itemgetter(0, 1)):
        for _, _, new in together:
            if isinstance(new, Policy):
                policy = new
            else:
                document = new
        if document:
            since = selection.day(at) if spells else date.min
            spells.append(Spell(since, document, policy.due_on(document, selection.clock)))
    return spells
