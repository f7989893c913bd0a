import json

import pytest

from tests import make

SHADOW = "shadow run --candidate global_boost"


def lines(*lists, **fields):
    return "".join(json.dumps({"query": "data tiers", "results": results} | fields) + "\n" for results in lists)


def test_first_places_are_counted_by_class_with_moves_and_examples(attest, pair):
    report = attest(f"{SHADOW} --format json", run=lines(pair, pair, pair[:1], [], [{"id": "nobody", "score": 1}]))
    assert report["top1"] == {
        "baseline": {"security_standard": 3, "no_result": 1, "unknown_id": 1},
        "candidate": {"draft": 2, "security_standard": 1, "no_result": 1, "unknown_id": 1},
    }
    example = {"query": "data tiers", "baseline": "standard", "candidate": "proposal"}
    assert report["moves"] == [
        {"baseline": "security_standard", "candidate": "draft", "count": 2, "examples": [example]}
    ]
    assert (report["queries"], report["changed"], report["ids"], report["unknown_ids"]) == (5, 2, 6, 1)


def test_relevance_alone_goes_by_score_and_keeps_retired_documents(attest, pair):
    make.document("old", given_class="runbook", approval_state="retired")
    run = lines([*pair, {"id": "old", "score": 11}])
    report = attest("shadow run --candidate default --baseline none --format json", run=run)
    assert report["top1"] == {"baseline": {"runbook": 1}, "candidate": {"security_standard": 1}}


def test_relevance_alone_ignores_distance_and_still_knows_the_ids(attest, pair):
    run = lines([pair[0] | {"distance_km": 500}, pair[1]])
    report = attest("shadow run --candidate none --baseline none --format json", run=run)
    assert (report["top1"]["candidate"], report["unknown_ids"]) == ({"security_standard": 1}, 0)


def test_a_trec_run_as_windows_saves_it_gives_the_same_counts(attest, pair):
    trec = "\ufeff7 Q0 proposal 2 9.5 bm25\r\n\r\n7\tQ0\tstandard\t1\t1e1\tbm25\r\n"
    expected = attest(f"{SHADOW} --format json", run=lines(pair, query="7"))
    assert attest(f"{SHADOW} --format json", run=trec) == expected
    assert attest("shadow - --candidate global_boost --format json", input=trec) == expected


@pytest.mark.parametrize(
    ("options", "recorded", "changed"),
    [
        ("", {}, 1),
        ("--as-of 2100-01-01", {}, 0),
        ("--strength 0.1", {}, 0),
        ("", {"score_kind": "rrf", "user": "ada"}, 0),
        ("--score-kind relevance", {"score_kind": "rrf"}, 1),
    ],
)
def test_the_clock_and_the_score_kind_are_as_asked_or_as_recorded(attest, pair, options, recorded, changed):
    assert attest(f"{SHADOW} {options} --format json", run=lines(pair, **recorded))["changed"] == changed


def test_a_policy_file_chooses_profiles_by_the_query_as_the_server_does(attest, pair):
    policy, run = "profiles.global_boost.queries = ['tiers']", lines(pair) + lines(pair, query="vpn")
    assert attest("shadow run --candidate new.toml --format json", run=run, new_toml=policy)["changed"] == 1


def test_new_class_rules_rank_but_the_present_classes_count(attest, pair):
    make.document("sync", title="Weekly sync", updated_at=make.ago(0))
    notes = {"id": "sync", "score": 11}
    rules = "[[rules]]\ndoc_class = 'meeting_notes'\ntitle_pattern = 'sync'"
    report = attest("shadow run --candidate new.toml --format json", run=lines([notes, *pair], [notes]), new_toml=rules)
    assert report["top1"] == {"baseline": {"unknown": 2}, "candidate": {"unknown": 1, "security_standard": 1}}


def test_a_threshold_makes_it_a_gate(attest, pair):
    attest(f"{SHADOW} --max-shift 50", run=lines(pair, pair[:1]))
    assert "draft +50.00, security_standard -50.00" in attest(f"{SHADOW} --max-shift 49", status=1)
    assert "No id in the run" in attest(f"{SHADOW} --max-shift 49", status=1, run=lines([{"id": "x", "score": 1}]))


def test_a_query_does_nothing_in_a_terminal_or_a_page(attest, pair):
    assert r"<script>\x1b[2J{0}" in attest(SHADOW, run=lines(pair, query="<script>\x1b[2J{0}"))
    page = attest(f"{SHADOW} --format html")
    assert "&lt;script&gt;" in page and "<script>" not in page


@pytest.mark.parametrize(
    ("run", "complaint"),
    [
        ("\n", "run: it holds no result lists"),
        (lines([]) + '\n{"query": "cut o', "run: line 3: "),
        (
            lines([], [{"id": "a", "score": "high"}]),
            "line 2: Expected `float | null`, got `str` - at `$.results[0].score`",
        ),
        (lines([], [{"id": "a", "score": -1}]), "line 2: results[0].score is -1.0"),
        (lines([{"id": "a", "score": 1}] * 10_001), "10000"),
        (lines([], profile="nope"), "line 1: There is no profile 'nope'"),
        ('{"x": ' + "[" * 100_000, "line 1: "),
        ("x" * (16 << 20) + "x", "line 1: a line may be at most 16 MiB"),
        ("1 Q0 a 1 2 t\n1 Q0 b 2 nan t", "line 2: the score nan"),
        ("1 0 a 1", "line 1: expected a JSON object or the six fields"),
        ("1 Q0 a 1 2 t\n2 Q0 a 1 2 t\n1 Q0 b 2 1 t", "line 3: the query '1' came earlier"),
        ("1 Q0 a 1 2 t\n" * 10_001, "at most 10,000"),
        (b"1 Q0 \xe9 1 2 t", "not UTF-8"),
    ],
    ids=lambda text: text[:25],
)
def test_a_bad_run_is_refused_with_its_line(attest, run, complaint):
    assert complaint in attest(SHADOW, status=1, run=run)


@pytest.mark.parametrize(("name", "complaint"), [("globl", "The policy has: default"), ("gone.toml", "No such file")])
def test_a_candidate_that_does_not_exist_is_named(attest, name, complaint):
    assert complaint in attest(f"shadow run --candidate {name}", status=1, run=lines([]))
