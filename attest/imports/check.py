"""`attest check`, for a docs repository's own CI. It needs no server, no database and no Django."""

import os
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import click

from attest.core.errors import Refused
from attest.core.plurals import count_of
from attest.imports import page_checks
from attest.imports.readers.dates import DateOrder
from attest.imports.readers.folders import read_folder
from attest.imports.readers.options import ReadOptions
from attest.imports.records import Problem
from scoring import intervals
from scoring.policy import read_policy

# What GitHub's workflow commands escape in their message, and in a property such as the file's name.
MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
PROPERTY_ESCAPES = MESSAGE_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


@click.command()
@click.argument("path", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--register", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="An exported register.")
@click.option("--source", metavar="NAME", help="The name that the folder was imported under. By default its own.")
@click.option("--interval", metavar="TEXT", help="For pages that give none. By default 12 months.")
@click.option("--as-of", type=click.DateTime(["%Y-%m-%d"]), help="The day to check for. By default today.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read dates such as 03/04/2026.")
@click.option("--format", "output_format", type=click.Choice(["text", "github"]), default="text", show_default=True)
def check(
    path: Path,
    register: Path | None,
    source: str | None,
    interval: str | None,
    as_of: datetime | None,
    date_order: DateOrder | None,
    output_format: str,
) -> None:
    """List the Markdown pages whose front matter is invalid or whose review has lapsed.

    With --register, reviews and decisions made in Attest count too. The exit status is 1 if anything is listed.
    """
    options = ReadOptions(zone=_get_time_zone(), date_order=date_order)
    today = as_of.date() if as_of else options.local_date(options.now)

    listing = read_folder(path, source or path.resolve().name, options)
    pages = listing.records
    if not pages:
        raise Refused(f"There are no Markdown pages in {path}.")

    registered = {}
    if register:
        registered = page_checks.read_register(register, options)
        if not any(page.id in registered for page in pages):
            example = pages[0].id
            raise Refused(f"{register} has none of these pages, such as {example!r}. Name their source with --source.")

    default_interval = intervals.parse_interval(interval or read_policy().review.interval)
    invalid = [*listing.problems, *page_checks.find_unknown_successors(pages, registered)]
    lapsed = page_checks.find_lapsed(pages, registered, options, default_interval=default_interval, today=today)

    for problem in sorted(invalid + lapsed, key=lambda problem: (problem.file, problem.line)):
        click.echo(_format_problem(problem, path, output_format))
    click.echo(
        f"{count_of(len(pages), 'page')}: {len(lapsed):,} lapsed, {count_of(len(invalid), 'problem')}.", err=True
    )
    if invalid or lapsed:
        raise SystemExit(1)


def _get_time_zone() -> ZoneInfo:
    name = os.environ.get("ATTEST_TIME_ZONE", "").strip() or "UTC"
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise Refused(f"ATTEST_TIME_ZONE must be a name like Europe/Berlin, not {name!r}.") from None


def _format_problem(problem: Problem, folder: Path, output_format: str) -> str:
    file = (folder / problem.file).as_posix()
    without_place = Problem(problem.message, field=problem.field, value=problem.value)
    if output_format == "github":
        return _format_annotation(file, problem.line, str(without_place))
    return f"{file}:{problem.line}: {without_place}"


def _format_annotation(file: str, line: int, message: str) -> str:
    """Return a workflow command, escaped so that a page's text cannot start another."""
    file = os.path.relpath(file).translate(PROPERTY_ESCAPES)
    message = message.translate(MESSAGE_ESCAPES)
    return f"::error file={file},line={line or 1}::{message}"
