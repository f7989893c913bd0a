"""A chart of a document's factor over time."""

from datetime import date, datetime, timedelta
from typing import NamedTuple

from django.db.models import OuterRef, Subquery

from attest.core.charts import Point, Series, line_chart
from attest.documents import former_ids
from attest.documents.models import Document
from attest.documents.state import DocumentState, decode
from attest.history.models import Commit
from scoring.clock import Clock
from scoring.factor import factor
from scoring.policy import Policy

MAX_STATES = 50
PAST_SAMPLES = 40
FUTURE_SAMPLES = 12
LOOK_BACK = timedelta(days=3 * 365)
LOOK_AHEAD = timedelta(days=180)
SECONDS_PER_DAY = 86_400


class Period(NamedTuple):
    """A state that a document had, from `start` until the next period's."""

    start: datetime
    state: DocumentState


def recent_periods(document: Document, now: datetime) -> list[Period]:
    """Oldest first, so the last holds the document as it stands. The first reaches back to its own review or edit."""
    committed_at = Subquery(Commit.objects.filter(revision=OuterRef("number")).values("at"))
    revisions = former_ids.load([document.public_id]).revisions_of(document.public_id)
    revisions = revisions.exclude(state="").order_by("-number", "-id")
    rows = revisions.annotate(at=committed_at).values_list("at", "state")[:MAX_STATES]

    periods: list[Period] = []
    for start, snapshot in reversed(rows):
        state = decode(snapshot)
        if not periods:
            start = min(start, state.reviewed_at or state.updated_at or start)
        periods.append(Period(min(max(start, now - LOOK_BACK), now), state))
    return periods


def factor_chart(periods: list[Period], policy: Policy, clock: Clock) -> str:
    """What today's policy makes of the facts of each day, and where the factor goes if nothing changes."""

    def point(state: DocumentState, moment: datetime) -> Point:
        value = factor(state, policy, policy.profile(), Clock.at(moment, clock.zone))
        return moment.timestamp() / SECONDS_PER_DAY, value

    def sample(state: DocumentState, start: datetime, end: datetime, steps: int) -> list[Point]:
        return [point(state, start + (end - start) * step / steps) for step in range(steps + 1)]

    ends = [period.start for period in periods[1:]] + [clock.now]
    steps = max(1, PAST_SAMPLES // len(periods))
    past = []
    reviews: dict[datetime, Point] = {}
    for (start, state), end in zip(periods, ends, strict=True):
        past += sample(state, start, end, steps)
        if state.reviewed_at and state.reviewed_at >= periods[0].start and state.reviewed_at not in reviews:
            reviews[state.reviewed_at] = point(state, state.reviewed_at)
    future = sample(periods[-1].state, clock.now, clock.now + LOOK_AHEAD, FUTURE_SAMPLES)

    series = [Series("Factor", past), Series("If nothing changes", future, "dashed")]
    if reviews:
        series.append(Series("Reviews", list(reviews.values()), "dots"))
    return line_chart("The document's factor over time", series, _month, "{:.2f}".format)


def _month(days: float) -> str:
    return f"{date(1970, 1, 1) + timedelta(days):%b %Y}"
