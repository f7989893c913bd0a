"""The parameters that several commands share, and the report that `--format` chooses."""

from collections.abc import Sequence

import click
import msgspec

from attest.policy.sections import Section, render_html, render_text
from scoring.rerank import KINDS, MAX_STRENGTH

INPUT_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)
SCORE_KIND = click.Choice(list(KINDS))

strength_option = click.option(
    "--strength", type=click.FloatRange(0, MAX_STRENGTH), help="Default: that of the score kind."
)
format_option = click.option(
    "--format", "output_format", type=click.Choice(["text", "json", "html"]), default="text", show_default=True
)


def print_report(output_format: str, title: str, result: msgspec.Struct, sections: Sequence[Section]) -> None:
    """Prints the result as JSON, or the sections that describe it. Always in UTF-8, whatever the terminal."""
    if output_format == "json":
        report = msgspec.json.format(msgspec.json.encode(result))
    elif output_format == "html":
        report = render_html(title, sections).encode()
    else:
        report = render_text([Section(title), *sections]).encode()
    click.echo(report)
