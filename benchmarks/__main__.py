"""Runs the benchmarks named, or all of them, and prints their rows as Markdown."""

# The benchmarks share the tests' sites, whose modules need Django set up.
# ruff: noqa: E402

import os

import click
import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()

from benchmarks import of_evidence, of_factors, of_imports, of_release, of_scale, of_tuning
from benchmarks.harness import Row

BENCHMARKS = {
    "evidence": of_evidence.run,
    "factors": of_factors.run,
    "imports": of_imports.run,
    "release": of_release.run,
    "scale": of_scale.run,
    "tuning": of_tuning.run,
}
PARTS = {f"release.{name}": run for name, run in of_release.PARTS.items()}
CHOICES = BENCHMARKS | PARTS


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(CHOICES)))
def main(names: tuple[str, ...]) -> None:
    postgres = os.environ.get("ATTEST_TEST_DATABASE_URL")
    if not postgres:
        raise click.UsageError("Set ATTEST_TEST_DATABASE_URL to a PostgreSQL server on which databases may be created.")

    for name in names or BENCHMARKS:
        click.echo(f"\n### {name.capitalize()}\n")
        click.echo("| What | Measured | Against | Ratio | Goal |")
        click.echo("|---|--:|---|--:|---|")
        run = CHOICES[name]
        for row in run(postgres):
            click.echo(format_row(row))


def format_row(row: Row) -> str:
    measured = f"{format_number(row.ours)} {row.unit}"
    against = f"{row.against}: {format_number(row.theirs)}"
    return f"| {row.what} | {measured} | {against} | {row.ratio:.2f} | {row.goal} |"


def format_number(value: float) -> str:
    if value >= 100:
        return f"{value:,.0f}"
    return f"{value:.3g}"


if __name__ == "__main__":
    main()
