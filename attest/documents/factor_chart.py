"""A chart of a document's factor over time."""

from datetime import date, datetime, timedelta

from django.db.models import OuterRef, Subquery

from attest.core.charts import Point, Series, line_chart
from attest.documents.document import Document, decode
from attest.documents.models import Revision
from attest.history.models import Commit
from scoring.clock import Clock
from scoring.factor import factor
from scoring.policy import Policy

STATES, SAMPLES = 50, 40
BEHIND, AHEAD = timedelta(3 * 365), timedelta(180)
DAY = 86_400


def factor_chart(document: Document, policy: Policy, clock: Clock) -> str:
    """What today's policy makes of the facts of each day, and where the factor goes if nothing changes."""

    def point(state: Document, moment: datetime) -> Point:
        return moment.timestamp() / DAY, factor(state, policy, policy.profile(), Clock.at(moment, clock.zone))

    def stretch(state: Document, start: datetime, end: datetime, steps: int) -> list[Point]:
        return [point(state, start + (end - start) * step / steps) for step in range(steps + 1)]

    states = _states(document, clock.now)
    ends = [start for start, _ in states[1:]] + [clock.now]
    steps = max(1, SAMPLES // len(states))
    past = [one for (start, state), end in zip(states, ends, strict=True) for one in stretch(state, start, end, steps)]
    firsts = {state.reviewed_at: state for _, state in reversed(states)}
    marks = [point(state, at) for at, state in firsts.items() if at and at >= states[0][0]]
    series = [
        Series("Factor", past),
        Series("If nothing changes", stretch(document, clock.now, clock.now + AHEAD, 12), "dashed"),
        *([Series("Reviews", marks, "dots")] if marks else []),
    ]
    return line_chart("The document's factor over time", series, _month, "{:.2f}".format)


def _states(document: Document, now: datetime) -> list[tuple[datetime, Document]]:
    """Each recent state, with the moment that it began. The first reaches back to its own review or edit."""
    at = Subquery(Commit.objects.filter(revision=OuterRef("number")).values("at"))
    revisions = Revision.objects.filter(document=document.id).exclude(state="").order_by("-number", "-id")
    rows = revisions.annotate(at=at).values_list("at", "state")[:STATES]
    (recorded, first), *later = [(at, decode(state)) for at, state in reversed(rows)]
    states = [(min(first.reviewed_at or first.updated_at or recorded, recorded), first), *later]
    return [(min(max(start, now - BEHIND), now), state) for start, state in states]


def _month(days: float) -> str:
    return f"{date(1970, 1, 1) + timedelta(days):%b %Y}"
