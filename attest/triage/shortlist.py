"""The untracked documents that matter most, and the weeks in which to ask for their first reviews."""

from collections import Counter
from collections.abc import Mapping
from datetime import date, timedelta
from functools import cache, partial
from itertools import accumulate, count, islice
from typing import NamedTuple

from django.db.models import Sum

from attest.accounts.names import owner_name
from attest.core import bulk
from attest.documents import storage
from attest.documents.actions import editing
from attest.documents.models import Document, Usage
from attest.history.events import Actor
from attest.triage import classes
from attest.triage.survey import Survey
from scoring.policy import Policy

LONGEST = 400


class Candidate(NamedTuple):
    id: str
    doc_class: str
    retrievals: int


def ranked(survey: Survey, policy: Policy, doc_class: str = "", shown: int = LONGEST) -> list[Candidate]:
    """By retrievals times the class's weight. Those never asked for follow by class, the last edited first."""
    weight = cache(partial(classes.weight, policy))
    tracked = Document.objects.tracked().values_list("public_id", flat=True)
    untracked, names = Document.objects.filter(tracked=False), sorted(survey.shortlist, key=weight, reverse=True)
    usage = Usage.objects.values_list("document__public_id", "count")
    popular = usage.filter(document__tracked=False).order_by("-count")
    if doc_class:
        untracked, names = untracked.filter(doc_class=doc_class), [doc_class]
        popular = popular.filter(document__in=Document.objects.in_class(doc_class).values("id"))
    taken = set(tracked)  # the survey may be older than the last round of tracking
    by_class = list(
        islice((key for name in names for key in survey.shortlist.get(name, ()) if key not in taken), LONGEST)
    )
    # A heavy class climbs from far down, so the search goes well beyond the curve's end and the rows shown.
    counts = dict(popular[: max(2 * LONGEST, 5 * shown)]) | dict(
        usage.filter(document__public_id__in=bulk.among(by_class))
    )
    ids = dict.fromkeys([*by_class, *counts])
    class_of = dict(untracked.filter(public_id__in=bulk.among(ids)).values_list("public_id", "doc_class"))
    found = [Candidate(key, class_of[key], counts.get(key, 0)) for key in ids if key in class_of]
    return sorted(found, key=lambda one: -one.retrievals * weight(one.doc_class))[:LONGEST]


def coverage(candidates: list[Candidate]) -> list[float]:
    """At position N, the share of retrievals that go to tracked documents once the first N are tracked too."""
    if not (total := Usage.objects.aggregate(total=Sum("count"))["total"]):
        return []
    tracked = Usage.objects.filter(document__in=Document.objects.tracked().values("id"))
    start = tracked.aggregate(total=Sum("count", default=0))["total"]
    return [covered / total for covered in accumulate((one.retrievals for one in candidates), initial=start)]


def track(owners: Mapping[str, str], per_week: int, today: date, *, actor: Actor) -> dict[str, editing.FirstReview]:
    """Gives each document, in order, its owner's first week with room. An empty owner keeps the present one."""
    asked = storage.states_of(Document.objects.with_status("never_reviewed", today))
    booked = Counter((one.owner, max(0, ((one.first_review_on or today) - today).days // 7)) for one in asked)
    documents, plan = storage.load(owners), {}
    for key, typed in owners.items():
        if key in documents and not documents[key].tracked:
            owner = owner_name(typed) or documents[key].owner
            week = next(week for week in count() if booked[owner, week] < per_week)
            booked[owner, week] += 1
            plan[key] = editing.FirstReview(owner, today + timedelta(weeks=week))
    editing.track(plan, actor=actor)
    return plan
