"""nDCG and top-1 accuracy on judged queries, for each class and overall, as trec_eval defines them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from scoring.analysis.confidence import Estimate, estimate_mean_change, estimate_mean_score
from scoring.analysis.ranker import Ranker
from scoring.analysis.runs import Judgements, Query, report_line
from scoring.analysis.shadow import UNKNOWN_ID
from scoring.errors import Refused
from scoring.index import Index

MIN_QUERIES_PER_CLASS = 10
NO_ANSWER = "no_answer"  # stands in for the class of a query with no relevant document

Grades = Mapping[str, int]


class Measure(Struct, frozen=True):
    baseline: Estimate
    candidate: Estimate
    change: Estimate


class Quality(Struct, frozen=True):
    queries: int
    ndcg: Measure
    top1: Measure


class Evaluation(Struct, frozen=True):
    """`thin` has each class with fewer than ten judged queries. `missing` judged queries are not in the run."""

    depth: int
    overall: Quality
    classes: dict[str, Quality]
    thin: dict[str, int]
    missing: int


class Metrics(NamedTuple):
    """How well one ranker answered one query."""

    ndcg: float = 0
    top1: float = 0


class QueryMetrics(NamedTuple):
    baseline: Metrics = Metrics()
    candidate: Metrics = Metrics()


def evaluate(
    run: Iterable[tuple[int, Query]],
    judgements: Judgements,
    baseline: Ranker,
    candidate: Ranker,
    register: Index,
    depth: int = 10,
) -> Evaluation:
    """Measures both rankers on a run, whose queries come with their line numbers.

    A query belongs to the class of its best-judged document. One that the run lacks scores 0.
    """
    grades = {name: _grade_documents(grades_by_key, register) for name, grades_by_key in judgements.items()}

    metrics: dict[str, QueryMetrics] = {}
    for line_number, query in run:
        if query.name not in grades or query.name in metrics:
            continue
        if query.source:
            grades[query.name] = _grade_documents(judgements[query.name], register, query.source)
        with report_line(line_number):
            metrics[query.name] = QueryMetrics(
                baseline=_measure_ranking(_rank_documents(baseline, query, register), grades[query.name], depth),
                candidate=_measure_ranking(_rank_documents(candidate, query, register), grades[query.name], depth),
            )

    if not metrics:
        example = next(iter(grades))
        raise Refused(f"it has none of the judged queries, such as {example[:80]!r}.")

    by_class = defaultdict(list)
    overall = []
    for name, query_grades in grades.items():
        query_metrics = metrics.get(name, QueryMetrics())
        by_class[_classify_query(query_grades, register)].append(query_metrics)
        overall.append(query_metrics)

    return Evaluation(
        depth=depth,
        overall=_summarise(overall),
        classes={doc_class: _summarise(by_class[doc_class]) for doc_class in sorted(by_class)},
        thin=_find_thin_classes(by_class, register),
        missing=len(grades) - len(metrics),
    )


def _grade_documents(grades_by_key: Grades, register: Index, source: str | None = None) -> Grades:
    """Gives each document the best grade of any of its chunks and keys."""
    grades = {}
    for key in sorted(grades_by_key, key=lambda key: grades_by_key[key]):
        facts = register.find(key, source)
        grades[facts.id if facts else key] = grades_by_key[key]
    return grades


def _rank_documents(ranker: Ranker, query: Query, register: Index) -> list[str]:
    """Returns each document once, at the rank of its best chunk."""
    keys = [result.id for result in ranker.rank(query).results]
    ids = register.resolve_all(keys, query.source)
    documents = [document_id or key for key, document_id in zip(keys, ids, strict=True)]
    return list(dict.fromkeys(documents))


def _measure_ranking(documents: Sequence[str], grades: Grades, depth: int) -> Metrics:
    if not documents:
        return Metrics()

    ranked_grades = [grades.get(document, 0) for document in documents]
    ideal_grades = sorted(grades.values(), reverse=True)
    gain = _discounted_gain(ranked_grades[:depth])
    ideal_gain = _discounted_gain(ideal_grades[:depth])

    ndcg = gain / ideal_gain if ideal_gain else 0
    top1 = 1 if ranked_grades[0] else 0
    return Metrics(ndcg=ndcg, top1=top1)


def _discounted_gain(grades: Sequence[int]) -> float:
    return sum(grade / math.log2(rank + 1) for rank, grade in enumerate(grades, 1))


def _classify_query(grades: Grades, register: Index) -> str:
    # Among equally good answers, one that is in the register goes first.
    best = max(grades, key=lambda key: (grades[key], key in register.documents))
    if grades[best] == 0:
        return NO_ANSWER
    if best not in register.documents:
        return UNKNOWN_ID
    return register.documents[best].doc_class


def _find_thin_classes(by_class: Mapping[str, Sequence[QueryMetrics]], register: Index) -> dict[str, int]:
    classes = {facts.doc_class for facts in register.documents.values()}

    thin = {}
    for doc_class in sorted(classes):
        count = len(by_class.get(doc_class, []))
        if count < MIN_QUERIES_PER_CLASS:
            thin[doc_class] = count
    return thin


def _summarise(queries: Sequence[QueryMetrics]) -> Quality:
    return Quality(
        queries=len(queries),
        ndcg=_compare_scores(
            baseline=[query.baseline.ndcg for query in queries],
            candidate=[query.candidate.ndcg for query in queries],
        ),
        top1=_compare_scores(
            baseline=[query.baseline.top1 for query in queries],
            candidate=[query.candidate.top1 for query in queries],
        ),
    )


def _compare_scores(baseline: Sequence[float], candidate: Sequence[float]) -> Measure:
    changes = [new - old for old, new in zip(baseline, candidate, strict=True)]
    return Measure(
        baseline=estimate_mean_score(baseline),
        candidate=estimate_mean_score(candidate),
        change=estimate_mean_change(changes),
    )
