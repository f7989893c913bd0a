"""`attest policy`, `shadow`, `evaluate`, `fit` and `why`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click
import msgspec
from msgspec.structs import replace

from attest.core.clock import clock
from attest.core.errors import Refused
from attest.documents import policies
from attest.documents.actions.policy import apply_policy
from attest.history.events import OPERATOR
from attest.policy import engagement, findings, inputs, pairs, preview
from attest.policy.sections import Section, as_html, as_text
from attest.retrieval import stored
from scoring.analysis import evaluate as evaluation
from scoring.analysis import fit as fitting
from scoring.analysis.ranker import Ranker
from scoring.analysis.runs import Query, read_judgements, read_run, report_line
from scoring.analysis.shadow import Tally, compare
from scoring.clock import read_moment
from scoring.index import Index
from scoring.policy import DEFAULT_PROFILE, NO_FACTORS, read_policy
from scoring.rerank import KINDS, MAX_STRENGTH

FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)
FORMAT = click.option(
    "--format", "form", type=click.Choice(["text", "json", "html"]), default="text", show_default=True
)
STRENGTH = click.option("--strength", type=click.FloatRange(0, MAX_STRENGTH), help="Default: that of the score kind.")
SIDE = "A profile, a policy file, or `none` for relevance alone."


def run_options(command: Callable[..., None]) -> Callable[..., None]:
    options = (
        click.option("--as-of", metavar="DATE", help="Moves the clock only. Default: now."),
        click.option("--score-kind", type=click.Choice(list(KINDS)), help="Default: as recorded, else relevance."),
        STRENGTH,
        click.option("--profile", help="Ask each policy for this profile. Default: as recorded, else by the query."),
        click.option("--add-successors", is_flag=True, default=None, help="Add successors that a list lacks."),
        FORMAT,
    )
    for option in reversed(options):
        command = option(command)
    return command


@click.group()
def policy() -> None:
    """Show, check or apply the scoring policy."""


@policy.command()
@click.option("--revision", type=click.IntRange(0), help="As it was at this revision; 0 is the shipped policy.")
def show(revision: int | None) -> None:
    """Print the policy in force, as TOML."""
    if revision is not None:
        stored.check_known(revision)
    click.echo(policies.text(revision).encode(), nl=False)  # TOML is UTF-8, whatever the terminal's encoding


@policy.command()
@click.argument("file", type=FILE, default="-")
def check(file: str) -> None:
    """Check a policy, and show whose factors it would move. Saves nothing."""
    effect = preview.effect(read_policy(inputs.policy_text(file)))
    click.echo(as_text([Section("The policy is valid."), *effect]))


@policy.command()
@click.argument("file", type=FILE, default="-")
@click.option("--comment", default="", help="Why it changes, for the history.")
def apply(file: str, comment: str) -> None:
    """Put a policy in force."""
    if (text := inputs.policy_text(file)) == policies.text():
        click.echo("This policy is in force already.")
    else:
        click.echo(f"The policy is in force from revision {apply_policy(text, actor=OPERATOR, comment=comment)}.")


@click.command()
@click.argument("run", type=FILE)
@click.option("--candidate", metavar="X", required=True, help=SIDE)
@click.option("--baseline", metavar="X", help="Likewise. Default: the policy in force.")
@click.option(
    "--max-shift",
    metavar="POINTS",
    type=click.FloatRange(0, 100),
    help="Exit with status 1 if a class's share of first places moves by more percentage points than this.",
)
@run_options
def shadow(
    run: str, candidate: str, baseline: str | None, max_shift: float | None, as_of: str | None, form: str, **asked: Any
) -> None:
    """Compare two policies on RUN, a JSON Lines or TREC file of result lists."""
    sides, tally = _sides(baseline, candidate, as_of), Tally()
    with inputs.reading(run) as lines:
        for line_number, query in _run(lines, asked):
            with report_line(line_number):
                tally.add(compare(query, *sides, query.name))
    _present(form, _title(baseline, candidate), tally, findings.of_shadow(tally))
    if max_shift is None:
        return
    if tally.unknown_ids == tally.ids:
        raise Refused("No id in the run matches a document, so the gate has nothing to judge.")
    if over := [f"{name} {shift:+.2f}" for name, shift in tally.shifts().items() if not abs(shift) <= max_shift]:
        raise Refused(f"First places shift by more than the --max-shift of {max_shift:g}: {', '.join(over)}.")


@click.command()
@click.argument("run", type=FILE)
@click.argument("qrels", type=FILE)
@click.option("--candidate", metavar="X", help=f"{SIDE} Default: the policy in force.")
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
    form: str,
    **asked: Any,
) -> None:
    """Measure the ranking of RUN against the judgements in QRELS, for each class."""
    baseline = baseline or (None if candidate else NO_FACTORS)
    sides = _sides(baseline, candidate, as_of)
    with inputs.reading(qrels) as lines:
        judgements = read_judgements(lines)
    with inputs.reading(run) as lines:
        found = evaluation.evaluate(_run(lines, asked), judgements, *sides, depth)
    _present(form, _title(baseline, candidate), found, findings.of_evaluation(found))


@click.command()
@click.argument("log", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--by", type=click.Choice(["class", "profile"]), default="class", show_default=True)
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read dates such as 03/04/2026.")
@click.option("--encoding", metavar="NAME", help="Needed for any but UTF-8, UTF-16 and Windows-1252.")
@FORMAT
def fit(log: Path, by: str, form: str, **spelling: Any) -> None:
    """Estimate half-lives from LOG, a table of engagements with the columns `id` and `at`."""
    live = stored.load()
    found = fitting.fit(engagement.read(log, live, **spelling), inputs.dated_pages(live), by_profile=by == "profile")
    _present(form, "How engagement fades with age", found, findings.of_fits(found, by, drawn=form == "html"))


@click.command()
@click.argument("a")
@click.argument("b")
@click.option("--at", metavar="MOMENT", default="", help="With the facts, policy and clock of then. Default: now.")
@click.option("--profile", default=DEFAULT_PROFILE, show_default=True)
@click.option("--score-kind", type=click.Choice(list(KINDS)), default="relevance", show_default=True)
@STRENGTH
@FORMAT
def why(form: str, **question: Any) -> None:
    """Explain how the documents A and B are ordered, and what would turn them round."""
    _present(form, "Why is A above B?", *pairs.explain(**question))


def _sides(baseline: str | None, candidate: str | None, as_of: str | None) -> tuple[Ranker, Ranker, Index]:
    live, at = stored.load(), clock(read_moment(as_of, "--as-of") if as_of else None)
    return inputs.make_ranker(baseline, live, at), inputs.make_ranker(candidate, live, at), live.index


def _run(lines: Iterable[str], asked: dict[str, Any]) -> Iterator[tuple[int, Query]]:
    given = {field: value for field, value in asked.items() if value is not None}
    return ((number, replace(query, **given)) for number, query in read_run(lines))


def _title(baseline: str | None, candidate: str | None) -> str:
    names = {None: "the policy in force", NO_FACTORS: "relevance alone"}
    return f"Candidate: {names.get(candidate, candidate)}. Baseline: {names.get(baseline, baseline)}."


def _present(form: str, title: str, result: msgspec.Struct, sections: Sequence[Section]) -> None:
    if form == "json":
        click.echo(msgspec.json.format(msgspec.json.encode(result)))
    else:
        report = as_html(title, sections) if form == "html" else as_text([Section(title), *sections])
        click.echo(report.encode())
