from datetime import UTC, datetime, timedelta
from random import Random

import pytest
import time_machine
from hypothesis import given
from msgspec.structs import replace

from scoring import scorer, snapshot, usage
from scoring.facts import Facts
from scoring.index import Index
from scoring.keys import alias_keys, stored_spellings, url_key, with_chunks_cut
from scoring.messages import FactorsRequest
from scoring.snapshot import Snapshot
from tests.retrieval import scenes

URL = "https://wiki.example.org/a"
# Each may serve as an id, a URL or an alias.
NAMES = [
    "faq",
    "faq#vpn",
    "faq#leave",
    "faq#vpn#chunk3",
    "#vpn",
    "https://x.org/faq",
    "https://x.org/faq#vpn",
    "https://x.org/faq#leave",
    "https://x.org/faq%23vpn",
    "HTTP://X.org/faq/?utm_source=mail",
    "HTTP://X.org/faq/#vpn",
    "https://x.org/spaces/A/pages/12/Title",
    "https://x.org/pages/viewpage.action?pageId=12",
    "https://x.org#page=12",
    "s3://bucket/faq#vpn",
    "https://x.org/faq#/vpn",
    "https://x.org/faq/#!/vpn",
    f"https://notion.so/{'a' * 32}",
    f"https://notion.com/{'a' * 32}",
    "a" * 32,
]
KEYS = [name + chunk for name in [*NAMES, "nobody", ""] for chunk in ("", "#", "#chunk3", "#a#b", "#" * 12)]
KEYS = list(dict.fromkeys(KEYS))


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


@pytest.mark.parametrize("faq", ["faq", "https://x.org/faq"])
def test_ids_that_differ_only_after_a_hash_keep_their_own_chunks(faq):
    index = Index([Facts(id=f"{faq}#vpn"), Facts(id=f"{faq}#leave")])
    assert index.resolve(f"{faq}#vpn#chunk3") == f"{faq}#vpn"
    assert index.resolve(f"{faq}#leave") == f"{faq}#leave"
    assert index.resolve(f"{faq}#parking") is None
    assert index.resolve(faq) is None


def make_crowded_index(random):
    """Returns an index of a few documents whose keys collide, some of which have been replaced or forgotten."""
    index = Index()
    for document_id in random.choices(NAMES, k=random.randint(1, 8)):
        url = random.choice(NAMES) if random.random() < 0.5 else ""
        aliases = random.sample(NAMES, random.randint(0, 2))
        index.put(Facts(id=document_id, url=url, aliases=tuple(aliases)))
    index.forget(random.choice(NAMES))
    return index


@pytest.mark.parametrize("seed", range(5))
def test_a_batch_resolves_as_each_of_its_keys_does(seed):
    random = Random(seed)
    for _ in range(100):
        index = make_crowded_index(random)
        for size in (1, 3, len(KEYS)):
            keys = random.sample(KEYS, size)
            expected = [index.resolve(key) or "" for key in keys]

            assert index.resolve_all(keys) == expected
            assert [index.resolve(stem) or "" for stem in index.without_chunks(keys)] == expected


@pytest.mark.parametrize("seed", range(5))
def test_cached_factors_belong_to_the_document_that_a_key_resolves_to(seed):
    random = Random(seed)
    for _ in range(50):
        documents = make_crowded_index(random).documents.values()
        # Each has its own age, and so its own factor.
        current = Snapshot(
            replace(facts, doc_class="pricing", updated_at=scenes.NOON - timedelta(days=age))
            for age, facts in enumerate(documents)
        )
        if random.random() < 0.5:
            with time_machine.travel(scenes.NOON):
                current.prepare()

        for size in (1, 3, len(KEYS), len(KEYS)):
            keys = random.sample(KEYS, size)
            with time_machine.travel(scenes.NOON):
                answer = current.factors(FactorsRequest(ids=keys, explain=True))

            assert answer.factors == {key: answer.explanations[key].factor for key in keys}
            assert answer.unknown == [key for key in keys if current.index.resolve(key) is None]


@pytest.mark.parametrize("seed", range(5))
def test_an_index_of_only_a_keys_candidates_resolves_it_as_the_whole_index_does(seed):
    random = Random(seed)
    for _ in range(100):
        index = make_crowded_index(random)
        for key in KEYS:
            cuts = set(with_chunks_cut(key))
            spellings = stored_spellings(cuts)
            candidates = Index(
                facts
                for facts in index.documents.values()
                if facts.id in cuts or url_key(facts) in spellings or alias_keys(facts) & spellings
            )

            assert candidates.find(key) == index.find(key)
            assert candidates.resolve_all([key]) == index.resolve_all([key])


@pytest.mark.parametrize("in_place", [0, 100])
@given(scenes.histories, scenes.requests)
def test_a_snapshot_that_followed_changes_answers_like_a_new_one(in_place, history, request_):
    following = Snapshot()
    documents = {}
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
    current = Snapshot([Facts(id="a", doc_class="pricing", updated_at=scenes.NOON)])
    request = FactorsRequest(ids=["a"])
    with time_machine.travel(datetime(2026, 3, 1, 23, 59, 59, tzinfo=UTC), tick=False) as clock:
        assert current.factors(request).factors == {"a": 1.3}
        clock.shift(timedelta(seconds=1))
        assert current.factors(request).factors == {"a": 1.298272}


def test_invented_spellings_take_bounded_memory(monkeypatch):
    monkeypatch.setattr(scorer, "MAX_SPELLING_BYTES", 2_000)
    current = Snapshot([Facts(id="a", url=URL, approval_state="retired")])
    for number in range(500):
        key = f"{URL}?utm_id={number}"
        answer = current.factors(FactorsRequest(ids=[key, f"nobody-{number}"]))
        assert (answer.factors[key], answer.retired, answer.unknown) == (0.3, [key], [f"nobody-{number}"])
    assert len(current._present_scorers["default"].scorer._factors) < 20


def test_heavy_traffic_is_counted_from_a_bounded_sample(monkeypatch):
    monkeypatch.setattr(usage, "MAX_BYTES", 200_000)
    monkeypatch.setattr(usage, "random", Random(1).random)
    counts = usage.UsageCounter()
    for number in range(20_000):
        counts.add(FactorsRequest(ids=["a", "b" if number < 5_000 else "nobody"]))
    report, sample = counts.take(Index([Facts(id="a"), Facts(id="b")]))
    assert (report.asked, len(sample) < 1_500) == (40_000, True)
    assert report.documents | {"": report.unknown} == pytest.approx({"a": 20_000, "b": 5_000, "": 15_000}, rel=0.2)
