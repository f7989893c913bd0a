"""The report of `attest evaluate`."""

from attest.policy.sections import Section
from scoring.analysis.confidence import Estimate
from scoring.analysis.evaluate import MIN_QUERIES_PER_CLASS, Evaluation, Measure

HEADER = ("Class", "Queries", "Baseline", "Candidate", "Change", "Verdict")


def describe_evaluation(evaluation: Evaluation) -> list[Section]:
    note = "By the class of the right answer, with 95% intervals."
    if evaluation.missing:
        note += f" Judged queries that the run lacks score 0: there are {evaluation.missing:,}."

    top1_rows = []
    ndcg_rows = []
    for name, quality in [("(all)", evaluation.overall), *evaluation.classes.items()]:
        top1_rows.append(_format_row(name, quality.queries, quality.top1))
        ndcg_rows.append(_format_row(name, quality.queries, quality.ndcg))

    sections = [
        Section("Top-1 accuracy", note, header=HEADER, rows=top1_rows),
        Section(f"nDCG@{evaluation.depth}", header=HEADER, rows=ndcg_rows),
    ]
    if evaluation.thin:
        sections.append(_describe_thin_classes(evaluation))
    return sections


def _describe_thin_classes(evaluation: Evaluation) -> Section:
    return Section(
        f"Classes with fewer than {MIN_QUERIES_PER_CLASS} judged queries",
        note="Harm to these would go unseen.",
        header=("Class", "Queries"),
        rows=[(name, str(queries)) for name, queries in evaluation.thin.items()],
    )


def _format_row(name: str, queries: int, measure: Measure) -> tuple[str, ...]:
    return (
        name,
        f"{queries:,}",
        _format_estimate(measure.baseline),
        _format_estimate(measure.candidate),
        _format_estimate(measure.change, sign="+"),
        _judge_change(measure.change),
    )


def _format_estimate(estimate: Estimate, sign: str = "") -> str:
    return f"{estimate.value:{sign}.3f} ({estimate.low:{sign}.2f} to {estimate.high:{sign}.2f})"


def _judge_change(change: Estimate) -> str:
    """There is a verdict only where the interval leaves out zero."""
    if change.low > 0:
        return "better"
    if change.high < 0:
        return "worse"
    return ""
