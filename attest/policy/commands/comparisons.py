"""`attest shadow` and `attest evaluate`, which rank recorded result lists by a baseline and by a candidate."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from attest.core.clock import clock
from attest.core.errors import Refused
from attest.documents import revisions, storage
from attest.policy.commands.options import INPUT_FILE, SCORE_KIND, format_option, print_report, strength_option
from attest.policy.files import open_lines, read_policy_file
from attest.policy.findings.evaluation import describe_evaluation
from attest.policy.findings.shadow import describe_shadow
from attest.retrieval import stored
from scoring.analysis.evaluate import evaluate as evaluate_run
from scoring.analysis.ranker import Ranker, make_neutral_ranker
from scoring.analysis.runs import Query, read_judgements, read_run, report_line
from scoring.analysis.shadow import Tally, compare
from scoring.clock import Clock, read_moment
from scoring.index import Index
from scoring.policy import NO_FACTORS, read_policy
from scoring.snapshot import Snapshot

RANKER_HELP = "A profile, a policy file, or `none` for relevance alone."


@dataclass(frozen=True)
class Comparison:
    title: str
    baseline: Ranker
    candidate: Ranker
    register: Index


def run_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options of both commands. All but `--as-of` and `--format` override a field of each recorded list."""
    options = [
        click.option("--as-of", metavar="DATE", help="Moves the clock only. Default: now."),
        click.option("--score-kind", type=SCORE_KIND, help="Default: as recorded, else relevance."),
        strength_option,
        click.option("--profile", help="Ask each policy for this profile. Default: as recorded, else by the query."),
        click.option("--add-successors", is_flag=True, default=None, help="Add successors that a list lacks."),
        format_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@click.argument("run", type=INPUT_FILE)
@click.option("--candidate", metavar="X", required=True, help=RANKER_HELP)
@click.option("--baseline", metavar="X", help="Likewise. Default: the policy in force.")
@click.option(
    "--max-shift",
    metavar="POINTS",
    type=click.FloatRange(0, 100),
    help="Exit with status 1 if a class's share of first places moves by more percentage points than this.",
)
@run_options
def shadow(
    run: str,
    candidate: str,
    baseline: str | None,
    max_shift: float | None,
    as_of: str | None,
    output_format: str,
    **overrides: Any,
) -> None:
    """Compare two policies on RUN, a JSON Lines or TREC file of result lists."""
    comparison = _prepare_comparison(baseline, candidate, as_of)

    tally = Tally()
    with open_lines(run) as lines:
        for line_number, query in _read_queries(lines, overrides):
            with report_line(line_number):
                outcome = compare(query, comparison.baseline, comparison.candidate, comparison.register, query.name)
            tally.add(outcome)

    print_report(output_format, comparison.title, tally, describe_shadow(tally))
    if max_shift is not None:
        _check_shifts(tally, max_shift)


@click.command()
@click.argument("run", type=INPUT_FILE)
@click.argument("qrels", type=INPUT_FILE)
@click.option("--candidate", metavar="X", help=f"{RANKER_HELP} Default: the policy in force.")
@click.option("--baseline", metavar="X", help="Likewise. Default: the policy in force, or `none` with no candidate.")
@click.option("--depth", type=click.IntRange(1), default=10, show_default=True, help="The cut-off for nDCG.")
@run_options
def evaluate(
    run: str,
    qrels: str,
    candidate: str | None,
    baseline: str | None,
    depth: int,
    as_of: str | None,
    output_format: str,
    **overrides: Any,
) -> None:
    """Measure the ranking of RUN against the judgements in QRELS, for each class."""
    if not baseline:
        baseline = None if candidate else NO_FACTORS
    comparison = _prepare_comparison(baseline, candidate, as_of)

    with open_lines(qrels) as lines:
        judgements = read_judgements(lines)

    with open_lines(run) as lines:
        queries = _read_queries(lines, overrides)
        evaluation = evaluate_run(
            queries, judgements, comparison.baseline, comparison.candidate, comparison.register, depth
        )

    print_report(output_format, comparison.title, evaluation, describe_evaluation(evaluation))


def _prepare_comparison(baseline: str | None, candidate: str | None, as_of: str | None) -> Comparison:
    snapshot = stored.load()
    now = clock(read_moment(as_of, "--as-of") if as_of else None)
    return Comparison(
        title=f"Candidate: {_label_ranker(candidate)}. Baseline: {_label_ranker(baseline)}.",
        baseline=_make_ranker(baseline, snapshot, now),
        candidate=_make_ranker(candidate, snapshot, now),
        register=snapshot.index,
    )


def _label_ranker(name: str | None) -> str:
    if name is None:
        return "the policy in force"
    if name == NO_FACTORS:
        return "relevance alone"
    return name


def _make_ranker(name: str | None, snapshot: Snapshot, now: Clock) -> Ranker:
    """`name` is a profile, a policy file, `none` for relevance alone, or None for the policy in force."""
    if name is None:
        return Ranker(snapshot.index, snapshot.policy, now)
    if name == NO_FACTORS:
        return make_neutral_ranker(snapshot.index, now)

    looks_like_file = bool(Path(name).suffix) or Path(name).exists()
    if name in snapshot.policy.profiles or not looks_like_file:
        return Ranker(snapshot.index, snapshot.policy, now, profile=name)

    policy = read_policy(read_policy_file(name))
    index = snapshot.index
    if policy.rules != snapshot.policy.rules:
        index = Index(storage.derive(state, policy) for state in revisions.latest_states())
    return Ranker(index, policy, now)


def _read_queries(lines: Iterable[str], overrides: dict[str, Any]) -> Iterator[tuple[int, Query]]:
    """As `read_run`, with the options that were given in place of what was recorded."""
    given = {field: value for field, value in overrides.items() if value is not None}
    for line_number, query in read_run(lines):
        yield line_number, replace(query, **given)


def _check_shifts(tally: Tally, max_shift: float) -> None:
    if tally.unknown_ids == tally.ids:
        raise Refused("No id in the run matches a document, so the gate has nothing to judge.")

    too_large = []
    for doc_class, shift in tally.shifts().items():
        within_limit = abs(shift) <= max_shift  # never true of `--max-shift nan`, which click lets through
        if not within_limit:
            too_large.append(f"{doc_class} {shift:+.2f}")

    if too_large:
        raise Refused(f"First places shift by more than the --max-shift of {max_shift:g}: {', '.join(too_large)}.")
