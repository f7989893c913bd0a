"""“Why is A above B?”, now or as things stood."""

from attest.core.clock import clock
from attest.policy import findings
from attest.policy.sections import Section
from attest.retrieval import answers, replay, stored
from scoring.analysis.why import PairExplanation, explain_pair
from scoring.clock import read_moment
from scoring.policy import DEFAULT_PROFILE
from scoring.rerank import ScoreKind
from scoring.scorer import Scorer


def explain(
    a: str,
    b: str,
    at: str = "",
    profile: str = DEFAULT_PROFILE,
    score_kind: ScoreKind = "relevance",
    strength: float | None = None,
) -> tuple[PairExplanation, list[Section]]:
    moment = clock(read_moment(at, "at") if at else None)
    revision = stored.revision_at(moment.now)
    then = replay.about([a, b], revision, answers.at_least(revision, "at")[0])
    found = explain_pair(Scorer(then.index, then.policy, moment, profile), a, b, score_kind, strength)
    setting = f"On {moment.now:%Y-%m-%d at %H:%M %Z}, revision {revision}, profile {profile}, {score_kind} scores."
    return found, findings.of_why(found, a, b, setting)
