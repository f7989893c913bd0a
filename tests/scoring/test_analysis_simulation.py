from datetime import date, datetime, time
from statistics import median

import pytest

from scoring.analysis.evaluate import evaluate
from scoring.analysis.ranker import Ranker, make_neutral_ranker
from scoring.analysis.runs import Query
from scoring.analysis.shadow import Tally, compare
from scoring.analysis.simulation import Simulation
from scoring.clock import Clock
from scoring.facts import Facts
from scoring.index import Index
from scoring.policy import read_policy
from scoring.rerank import Result

TODAY = date(2026, 3, 1)
FLEETING, LASTING = ("meeting_notes", "draft"), ("policy", "security_standard")


@pytest.fixture(scope="module")
def wiki():
    return Simulation(TODAY, seed=7)


@pytest.fixture(scope="module")
def index(wiki):
    return Index(
        Facts(
            id=page.id,
            doc_class=page.doc_class,
            updated_at=datetime.combine(page.updated_at, time()),
            reviewed_at=page.reviewed_at and datetime.combine(page.reviewed_at, time()),
            approval_state=page.reviewed_at and "approved",
        )
        for page in wiki.pages
    )


def against_relevance(index, profile):
    return (
        make_neutral_ranker(index, Clock.at(TODAY)),
        Ranker(index, read_policy(), Clock.at(TODAY), profile),
        index,
    )


def run(intents):
    return [
        Query(query=intent.name, results=[Result(*result) for result in intent.results.items()]) for intent in intents
    ]


def test_the_corpus_has_the_stated_shape(wiki):
    def ages(classes):
        return [(TODAY - page.updated_at).days for name in classes for page in wiki.classes[name]]

    assert len(wiki.pages) == 60_000
    assert [len(ages(classes)) / 600 for classes in (FLEETING, LASTING, ["unknown"])] == [31, 4, 29]
    assert (median(ages(FLEETING)), median(ages(LASTING))) == pytest.approx((90, 3.2 * 365), rel=0.05)


def test_the_global_boost_hands_first_places_from_standards_to_drafts_and_notes_and_the_default_does_not(wiki, index):
    def lost_share(profile):
        tally, sides = Tally(), against_relevance(index, profile)
        for query in run(wiki.traffic(3000)):
            tally.add(compare(query, *sides))
        lost = sum(move.count for move in tally.moves if move.baseline in LASTING and move.candidate in FLEETING)
        return lost / sum(tally.top1.baseline[name] for name in LASTING)

    assert lost_share("global_boost") > 0.25
    assert lost_share("default") == 0


def test_judging_the_top_intents_misses_the_harm_and_judging_by_class_finds_it(wiki, index):
    def judged(intents):
        judgements = {intent.name: {intent.answer.id: 1} for intent in intents}
        found = evaluate(enumerate(run(intents)), judgements, *against_relevance(index, "global_boost"))
        return found, {name for name, quality in found.classes.items() if quality.top1.change.high < 0}

    top, harmed = judged(wiki.top_intents())
    assert top.overall.top1.change.low > 0 and not harmed and top.thin.keys() >= set(LASTING)
    by_class, harmed = judged(wiki.intents_by_class())
    assert harmed == set(LASTING) and not by_class.thin
