"""Answers “Why is A above B?”, now or as things stood."""

from dataclasses import dataclass

from attest.core.clock import clock
from attest.core.errors import Refused
from attest.policy.sections import Section
from attest.retrieval import answers, replay, stored
from scoring.analysis.why import PairExplanation, explain_pair
from scoring.clock import read_moment
from scoring.factor import Explanation
from scoring.policy import DEFAULT_PROFILE
from scoring.rerank import ScoreKind
from scoring.scorer import Scorer


@dataclass(frozen=True)
class Answer:
    explanation: PairExplanation
    sections: list[Section]


def answer_why(
    a: str,
    b: str,
    at: str = "",
    profile: str = DEFAULT_PROFILE,
    score_kind: ScoreKind = "relevance",
    strength: float | None = None,
) -> Answer:
    """Explains the order of the documents with the keys `a` and `b`, by the facts, policy and clock of a moment."""
    moment = clock(read_moment(at, "at") if at else None)
    revision = stored.revision_at(moment.now)
    present, _ = answers.get_snapshot_at_least(revision, "at")
    snapshot = replay.load_for_keys([a, b], revision, present)

    scorer = Scorer(snapshot.index, snapshot.policy, moment, profile)
    when = f"{moment.now:%Y-%m-%d at %H:%M %Z}"
    try:
        explanation = explain_pair(scorer, a, b, score_kind, strength)
    except Refused as error:
        if not at:
            raise
        raise Refused(f"{error} That is as things stood on {when}.", error.field) from None

    note = f"On {when}, revision {revision}, profile {profile}, {score_kind} scores."
    sections = [
        Section(explanation.verdict, note),
        _describe_factor(explanation.a),
        _describe_factor(explanation.b),
    ]
    return Answer(explanation, sections)


def _describe_factor(explanation: Explanation) -> Section:
    note = explanation.reason
    if explanation.status:
        status = explanation.status.replace("_", " ")
        note += f" Class: {explanation.doc_class}. Status: {status}."
    return Section(f"{explanation.id}: factor {explanation.factor}", note)
