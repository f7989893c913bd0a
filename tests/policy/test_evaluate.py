import json
import math
import re
from collections import Counter, defaultdict

import ir_measures
import msgspec
import pytest
from ir_measures import P, nDCG

from attest.documents.state import DocumentState
from attest.retrieval import stored
from scoring.messages import RerankRequest
from scoring.rerank import Result
from tests import make

RUN = "".join(
    f"{query} Q0 standard#c1 1 10 t\n{query} Q0 standard#c2 2 9.9 t\n{query} Q0 proposal 3 9.5 t\n" for query in "ab"
)


def searched(peps):
    """Each title's best 20 by summed IDF. Scores are rounded, so that there are ties to agree on."""
    holders = defaultdict(list)
    for pep in peps:
        for word in sorted(set(re.findall(r"\w{4,}", f"{pep['title']} {pep.get('text') or ''}"[:400].lower()))):
            holders[word].append(pep["id"])
    for pep in peps:
        scores = Counter()
        for word in re.findall(r"\w{4,}", pep["title"].lower()):
            scores.update(dict.fromkeys(holders[word], math.log(len(peps) / len(holders[word]))))
        yield pep["id"], [Result(id, round(score, 1)) for id, score in scores.most_common(20)]


def test_it_agrees_with_ir_measures_on_the_peps(attest, corpora):
    peps = [json.loads(line) for line in (corpora / "peps/documents.jsonl").read_text("utf-8").splitlines()]
    make.documents(*(msgspec.convert(pep | {"given_class": pep["doc_class"].lower()}, DocumentState) for pep in peps))
    lists = dict(searched(peps))
    qrels = {pep["id"]: {pep["id"]: 1} | dict.fromkeys(pep["superseded_by"], 2) for pep in peps}
    report = attest(
        "evaluate run qrels --format json",
        run="".join(f"{query} Q0 {one.id} 0 {one.score} t\n" for query in lists for one in lists[query]),
        qrels="".join(f"{query} 0 {id} {grade}\n" for query in qrels for id, grade in qrels[query].items()),
    )
    live, served = stored.load(), {}
    for query, results in lists.items():
        ranked = live.rerank(RerankRequest(results=sorted(results, key=lambda one: one.id, reverse=True))).results
        served[query] = {one.id: -float(rank) for rank, one in enumerate(ranked)}
    runs = {"baseline": {query: {one.id: one.score for one in lists[query]} for query in lists}, "candidate": served}
    assert report["overall"]["queries"] == 736 and len(report["classes"]) == 3
    for name, quality in [(None, report["overall"]), *report["classes"].items()]:
        judged = {
            query: grades
            for query, grades in qrels.items()
            if name in (None, live.index.find(max(grades, key=grades.get)).doc_class)
        }
        for side, run in runs.items():
            theirs = ir_measures.calc_aggregate([nDCG @ 10, P @ 1], judged, {id: run[id] for id in judged if run[id]})
            ours = {nDCG @ 10: quality["ndcg"][side]["value"], P @ 1: quality["top1"][side]["value"]}
            assert ours == pytest.approx(theirs, abs=1e-9)


def test_chunks_count_as_their_document_once(attest, pair):
    report = attest("evaluate run qrels --format json", run=RUN, qrels="a 0 standard 1\nb 0 proposal#c3 1")
    assert report["classes"]["security_standard"]["ndcg"]["baseline"]["value"] == 1
    assert report["classes"]["draft"]["ndcg"]["baseline"]["value"] == pytest.approx(1 / math.log2(3))


def test_a_judged_path_finds_its_page_in_the_source_of_its_query(attest):
    make.document("docs/ops/vpn.md", given_class="runbook")
    run = json.dumps({"query_id": "a", "source": "docs", "results": [{"id": "/srv/docs/ops/vpn.md#2", "score": 1}]})
    report = attest("evaluate run qrels --format json", run=run, qrels="a 0 /srv/docs/ops/vpn.md 1")
    assert report["overall"]["top1"]["candidate"]["value"] == 1
    assert list(report["classes"]) == ["runbook"]


def test_thin_classes_include_those_with_no_judged_query_and_a_missing_query_scores_nothing(attest, pair):
    report = attest("evaluate run qrels --format json", run=RUN, qrels="a 0 standard 1\nnot in the run 0 standard 1")
    assert (report["thin"], report["missing"]) == ({"draft": 0, "security_standard": 2}, 1)
    assert report["overall"]["top1"]["candidate"]["value"] == 0.5


def test_a_query_takes_no_class_from_a_document_judged_irrelevant_or_not_in_the_register(attest, pair):
    report = attest("evaluate run qrels --format json", run=RUN, qrels="a 0 proposal 0\nb 0 gone 1\nb 0 standard 1")
    assert list(report["classes"]) == ["no_answer", "security_standard"]


def test_between_tabs_an_id_may_hold_spaces(attest):
    make.document("docs/leave policy.md", given_class="policy")
    run, qrels = "leave\tQ0\tdocs/leave policy.md\t1\t2.5\tbm25", "leave\t0\tdocs/leave policy.md\t1.0"
    report = attest("evaluate run qrels --format json", run=run, qrels=qrels)
    assert report["classes"]["policy"]["top1"]["candidate"]["value"] == 1


def test_two_queries_that_agree_prove_nothing(attest, pair):
    command = "evaluate run qrels --candidate global_boost --format json"
    top1 = attest(command, run=RUN, qrels="a 0 standard 1\nb 0 standard 1")["overall"]["top1"]
    assert top1["change"]["value"] == -1 and top1["change"]["high"] > 0 and top1["baseline"]["low"] < 0.35


@pytest.mark.parametrize(
    ("qrels", "complaint"),
    [
        ("", "qrels: it holds no"),
        ("a 0 x 1\na 0 x yes", "qrels: line 2: expected a whole number"),
        ("a 0 x 1\na x 1", "qrels: line 2: expected the four fields"),
        ("a 0 x 1\nb 0 leave policy.md 1", "put tabs between"),
        ("a 0 x 1\nb 0 phase 0 plan.md 1", "put tabs between"),
        ("z 0 x 1", "none of the judged"),
    ],
)
def test_bad_judgements_are_refused(attest, qrels, complaint):
    assert complaint in attest("evaluate run qrels", status=1, run=RUN, qrels=qrels)
