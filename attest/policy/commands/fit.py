"""`attest fit`."""

from pathlib import Path

import click

from attest.imports.readers.dates import DateOrder
from attest.policy.commands.options import format_option, print_report
from attest.policy.engagement import load_dated_pages, read_engagements
from attest.policy.findings.fit import describe_fits
from attest.retrieval import stored
from scoring.analysis.fit import fit as fit_half_lives


@click.command()
@click.argument("log", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--by", type=click.Choice(["class", "profile"]), default="class", show_default=True)
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read dates such as 03/04/2026.")
@click.option("--encoding", metavar="NAME", help="Needed for any but UTF-8, UTF-16 and Windows-1252.")
@format_option
def fit(log: Path, by: str, date_order: DateOrder | None, encoding: str | None, output_format: str) -> None:
    """Estimate half-lives from LOG, a table of engagements with the columns `id` and `at`."""
    snapshot = stored.load()
    engagements = read_engagements(log, snapshot, date_order, encoding)
    pages = load_dated_pages(snapshot)
    result = fit_half_lives(engagements, pages, by_profile=by == "profile")

    sections = describe_fits(result, grouped_by=by, with_charts=output_format == "html")
    print_report(output_format, "How engagement fades with age", result, sections)
