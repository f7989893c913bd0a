from datetime import UTC, datetime, timedelta
from random import Random

import pytest
import time_machine
from hypothesis import given

from scoring import scorer, snapshot, tally
from scoring.facts import Facts
from scoring.index import Index
from scoring.messages import FactorsRequest
from scoring.snapshot import Snapshot
from tests.retrieval import scenes

URL = "https://wiki.example.org/a"


@pytest.mark.parametrize(
    ("key", "found"),
    [
        ("a", "a"),
        ("a#c4#2", "a"),
        ("HTTP://Wiki.Example.org/a/?utm_source=x#top", "a"),
        ("old-a#c1", "a"),
        ("c#/intro", "c#/intro"),
        ("c#/intro#3", "c#/intro"),
        ("c#/other", "c"),
        ("f#/guide#2", "c"),
        ("http://ids.example/x/", "https://ids.example/x"),
        ("claimed-twice", None),
        ("https://twice.example", None),
        ("#a", None),
        ("", None),
    ],
)
def test_a_key_resolves_by_id_then_url_then_alias(key, found):
    index = Index(
        [
            Facts(id="a", url=URL, aliases=("old-a", "claimed-twice", "c")),
            Facts(id="c", url="https://twice.example", aliases=("a", URL, "claimed-twice", "f#/guide")),
            Facts(id="c#/intro", url="https://twice.example/"),
            Facts(id="https://ids.example/x", aliases=("https://twice.example",)),
        ]
    )
    assert index.resolve(key) == found


@pytest.mark.parametrize("in_place", [0, 100])
@given(scenes.histories, scenes.requests)
def test_a_snapshot_that_followed_changes_answers_like_a_new_one(in_place, history, request_):
    following, documents = Snapshot(), {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(snapshot, "MAX_CHANGES_IN_PLACE", in_place)
        for revision, step in enumerate(history, 1):
            documents = {key: facts for key, facts in (documents | step).items() if facts}
            following.advance(revision, [*filter(None, step.values())], [key for key in step if not step[key]])
            new = Snapshot(documents.values(), revision=revision)
            assert following.answer(request_) == new.answer(request_)
            everything = FactorsRequest(ids=scenes.KEYS, explain=True)
            answer = following.factors(everything)
            assert answer.factors == {key: why.factor for key, why in new.factors(everything).explanations.items()}
            following.prepare()
            assert following.factors(everything) == answer


def test_factors_move_on_at_midnight():
    kept, request = Snapshot([Facts(id="a", doc_class="pricing", updated_at=scenes.NOON)]), FactorsRequest(ids=["a"])
    with time_machine.travel(datetime(2026, 3, 1, 23, 59, 59, tzinfo=UTC), tick=False) as clock:
        assert kept.factors(request).factors == {"a": 1.3}
        clock.shift(timedelta(seconds=1))
        assert kept.factors(request).factors == {"a": 1.298272}


def test_invented_spellings_take_bounded_memory(monkeypatch):
    monkeypatch.setattr(scorer, "SPELLINGS_BYTES", 2_000)
    kept = Snapshot([Facts(id="a", url=URL, approval_state="retired")])
    for number in range(500):
        key = f"{URL}?utm_id={number}"
        answer = kept.factors(FactorsRequest(ids=[key, f"nobody-{number}"]))
        assert (answer.factors[key], answer.retired, answer.unknown) == (0.3, [key], [f"nobody-{number}"])
    assert len(kept._scorers["default", True][1]._factors) < 20


def test_heavy_traffic_is_counted_from_a_bounded_sample(monkeypatch):
    monkeypatch.setattr(tally, "MAX_BYTES", 200_000)
    monkeypatch.setattr(tally, "random", Random(1).random)
    counts = tally.Tally()
    for number in range(20_000):
        counts.note(FactorsRequest(ids=["a", "b" if number < 5_000 else "nobody"]))
    report, sample = counts.take(Index([Facts(id="a"), Facts(id="b")]))
    assert (report.asked, len(sample) < 1_500) == (40_000, True)
    assert report.documents | {"": report.unknown} == pytest.approx({"a": 20_000, "b": 5_000, "": 15_000}, rel=0.2)
