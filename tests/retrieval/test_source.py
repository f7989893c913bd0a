import json

import pytest

from attest.documents import storage
from attest.documents.state import DocumentState
from attest.history.events import OPERATOR
from attest.history.log import writing
from attest.retrieval import stored
from scoring.messages import FactorsRequest
from scoring.usage import UsageCounter
from tests import make

OLD = "/srv/docs/ops/vpn.md#2"
NEW = "C:\\docs\\ops\\access.md"


@pytest.fixture
def api(db):
    make.documents(
        DocumentState(id="docs/ops/vpn.md", superseded_by=("POL-7",)),
        DocumentState(id="POL-7", aliases=("docs/ops/access.md",), approval_state="draft"),
    )
    return make.api("factors:read")


def post(api, path="factors", source="docs", **body):
    return api.post(f"/api/v1/{path}", json.dumps({"source": source, **body}), "application/json").json()


def test_factors_and_rerank_find_paths_in_the_source(api):
    answer = post(api, ids=[OLD, NEW, "other.md"], explain=True)
    assert answer["factors"] == {OLD: 0.3, NEW: 0.7, "other.md": 1}
    assert answer["explanations"][NEW]["id"] == "POL-7"
    assert "unknown_source" not in answer
    assert api.get("/api/v1/factors", {"id": OLD, "source": "docs"}).json()["retired"] == [OLD]

    answer = post(api, "rerank", results=[{"id": OLD, "score": 9}, {"id": NEW, "score": 1}])
    assert [(result["id"], result["inherited_from"]) for result in answer["results"]] == [(NEW, OLD)]


@pytest.mark.parametrize("source", ["Docs", "\0"])
def test_an_unknown_source_is_named(api, source):
    assert post(api, source=source, ids=[OLD])["unknown_source"] == source
    assert post(api, source=source, ids=[OLD], revision=0)["unknown_source"] == source


def test_a_replay_finds_the_pages_of_its_time(api):
    request = {"ids": [OLD, "access.md", "vpn.md"], "as_of": "2026-03-01"}
    first = post(api, **request)
    assert first["unknown"] == []

    with writing(OPERATOR) as write:
        storage.delete(write, storage.load(["docs/ops/vpn.md"]).values())
    with writing(OPERATOR) as write:
        storage.save(write, [DocumentState(id="POL-7")], storage.load(["POL-7"]))
    make.document("docs/hr/vpn.md")

    assert post(api, **request)["unknown"] == [OLD, "access.md"]
    assert post(api, revision=first["revision"], **request) == first


def test_a_path_tells_a_member_nothing_of_a_hidden_page(api):
    make.documents(DocumentState(id="POL-9", aliases=("docs/hr/cuts.md",), approval_state="retired"))
    answer = post(make.api("factors:read", user=make.person()), ids=["cuts.md", NEW], explain=True)
    assert answer["factors"] == {"cuts.md": 0.3, NEW: 0.7}
    assert answer["unknown"] == ["cuts.md"]
    assert "POL-9" not in json.dumps(answer)


def test_a_path_counts_as_a_use_of_its_page(api):
    counter = UsageCounter()
    counter.add(FactorsRequest(ids=[NEW, "other.md"], source="docs"))
    report = counter.take(stored.load().index).report
    assert report.documents == {"POL-7": 1}
    assert report.unknown == 1
