"""`attest why`."""

import click

from attest.policy.commands.options import SCORE_KIND, format_option, print_report, strength_option
from attest.policy.why import answer_why
from scoring.policy import DEFAULT_PROFILE
from scoring.rerank import ScoreKind


@click.command()
@click.argument("a")
@click.argument("b")
@click.option("--at", metavar="MOMENT", default="", help="With the facts, policy and clock of then. Default: now.")
@click.option("--profile", default=DEFAULT_PROFILE, show_default=True)
@click.option("--score-kind", type=SCORE_KIND, default="relevance", show_default=True)
@strength_option
@format_option
def why(
    a: str, b: str, at: str, profile: str, score_kind: ScoreKind, strength: float | None, output_format: str
) -> None:
    """Explain how the documents A and B are ordered, and what would turn them round."""
    answer = answer_why(a, b, at=at, profile=profile, score_kind=score_kind, strength=strength)
    print_report(output_format, "Why is A above B?", answer.explanation, answer.sections)
