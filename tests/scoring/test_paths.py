import random

import pytest

from scoring.facts import Facts
from scoring.index import Index
from scoring.messages import FactorsRequest
from scoring.paths import SourcePages
from scoring.snapshot import Snapshot
from scoring.usage import UsageCounter

BLOB = "https://github.com/acme/site/blob/main/docs"
PATHS = ["README.md", "ops/README.md", "ops/vpn.md", "hr/time off.md", "hr/café.md", "c#/intro.md", "old/ops/vpn.md"]
DOCUMENTS = [
    *(Facts(id=f"handbook/{path}") for path in PATHS),
    Facts(id="handbook/was.md", aliases=("handbook/hr/is.md",)),
    Facts(id="POL-7", aliases=("handbook/hr/travel.md",)),
    Facts(id="site/README.md", url=f"{BLOB}/README.md"),
    Facts(id="site/ops/README.md", url=f"{BLOB}/ops/README.md"),
    Facts(id="whole/README.md", url="https://gitlab.com/acme/tools/-/blob/main/README.md"),
    Facts(id="whole/ops/README.md"),
    Facts(id="wiki/4711"),
    Facts(id="travel.md"),
]


@pytest.mark.parametrize(
    ("source", "key", "expected"),
    [
        ("handbook", "/srv/checkout/ops/vpn.md", "handbook/ops/vpn.md"),
        ("handbook", "/srv/checkout/old/ops/vpn.md#3", "handbook/old/ops/vpn.md"),
        ("handbook", "C:\\Users\\ada\\checkout\\ops\\vpn.md", "handbook/ops/vpn.md"),
        ("handbook", "../checkout/hr/../ops//vpn.md", "handbook/ops/vpn.md"),
        ("handbook", "file:///srv/hr/time%20off.md", "handbook/hr/time off.md"),
        ("handbook", "/srv/hr/cafe\u0301.md", "handbook/hr/café.md"),
        ("handbook", "/srv/c#/intro.md#2", "handbook/c#/intro.md"),
        ("handbook", "time off.md#1", "handbook/hr/time off.md"),
        ("handbook", "/srv/handbook/README.md", "handbook/README.md"),
        ("handbook", "./README.md", "handbook/README.md"),
        ("handbook", "/srv/hr/is.md", "handbook/was.md"),
        ("handbook", "/srv/was.md", "handbook/was.md"),
        ("handbook", "/srv/hr/travel.md", "POL-7"),
        ("handbook", "travel.md", "travel.md"),
        ("handbook", "https://api.github.com/repos/a/b/contents/docs/ops/vpn.md?ref=main", "handbook/ops/vpn.md"),
        ("handbook", "https://api.github.com/a/b/blob/main/hr/time off.md", "handbook/hr/time off.md"),
        ("handbook", "https://dev.azure.com/a/b/_git/c?path=/ops/vpn.md&version=GBmain", "handbook/ops/vpn.md"),
        ("site", "https://raw.githubusercontent.com/acme/site/refs/heads/main/docs/README.md", "site/README.md"),
        ("site", "https://github.com/acme/site/blob/0a1b2c3/docs/README.md#L4", "site/README.md"),
        ("site", "/srv/clone/docs/README.md", "site/README.md"),
        ("whole", "/srv/tools/README.md", "whole/README.md"),
        ("wiki", "4711", "wiki/4711"),
        ("handbook", "vpn.md", None),
        ("handbook", "README.md", None),
        ("handbook", "/srv/handbook/hr/README.md", None),
        ("handbook", "/srv/handbook/new/README.md", None),
        ("handbook", "/srv/handbook/hr/ops/vpn.md", None),
        ("handbook", "/srv/handbook/devops/vpn.md", None),
        ("handbook", "/srv/handbook/new/time off.md", None),
        ("site", "https://api.github.com/repos/acme/site/contents/README.md", None),
        ("site", "https://github.com/acme/site/blob/main/vendor/ops/README.md", None),
        ("site", "/srv/ops/vpn.md", None),
        ("site", "/srv/site/README.md", None),
        ("wiki", "https://tickets.example.org/4711", None),
        (None, "/srv/checkout/ops/vpn.md", None),
    ],
)
def test_a_key_that_matches_nothing_is_tried_as_a_path_in_the_source(source, key, expected):
    index = Index(DOCUMENTS)
    assert index.resolve_all([key], source) == [expected or ""]
    assert index.find(key, source) == index.documents.get(expected)


def test_a_path_is_not_remembered_for_another_source():
    snapshot = Snapshot([Facts(id="a/x.md", approval_state="retired"), Facts(id="b/x.md", approval_state="draft")])
    answers = [snapshot.factors(FactorsRequest(ids=["x.md"], source=source)) for source in ("a", "b", None, "c")]
    assert [answer.factors["x.md"] for answer in answers] == [0.3, 0.7, 1, 1]
    assert [answer.unknown_source for answer in answers] == [None, None, None, "c"]


def test_invented_sources_do_not_each_read_the_register(monkeypatch):
    snapshot = Snapshot(DOCUMENTS)
    counter = UsageCounter()
    snapshot.factors(FactorsRequest(ids=[], source="typo"))
    read = []
    monkeypatch.setattr(SourcePages, "add", lambda pages, facts: read.append(facts))

    for source in ("other typo", "docs/ops/vpn.md", "https://wiki.example.org/nothing"):
        request = FactorsRequest(ids=["vpn.md"], source=source, explain=True)
        assert snapshot.factors(request).unknown_source == source
        counter.add(request)
    assert counter.take(snapshot.index).report.unknown == 3
    assert read == []


@pytest.mark.parametrize("source", ["typo", "new", "team/new"])
def test_a_source_that_was_unknown_is_found_once_it_has_a_page(source):
    index = Index(DOCUMENTS)
    assert index.find("x.md", "typo") is index.find("x.md", source) is None
    index.put(Facts(id="POL-1", aliases=(f"{source}/a/x.md",)))
    assert index.find("x.md", source).id == "POL-1"


def test_an_index_that_has_followed_changes_answers_as_a_new_one():
    rng = random.Random(16)
    paths = [f"{folder}{name}.md" for folder in ("", "a/", "b/", "a/b/") for name in "xy"]
    keys = [lead + path for lead in ("", "/srv/", "/srv/s/") for path in paths]
    index = Index()
    for _ in range(200):
        document_id, alias = (f"s/{path}" for path in rng.sample(paths, 2))
        if rng.random() < 0.6:
            index.forget(document_id)
        else:
            index.put(Facts(id=document_id, aliases=rng.choice([(), (alias,)])))
        assert index.resolve_all(keys, "s") == Index(index.documents.values()).resolve_all(keys, "s")
