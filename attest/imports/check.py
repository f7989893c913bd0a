"""`attest check`, for a docs repository's own CI. Needs no server, no database and no Django."""

import os
from collections.abc import Iterator, Mapping
from datetime import UTC, date, datetime
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import click

from attest.core.errors import Refused
from attest.imports.readers import dates, folders, rows, tables
from attest.imports.readers.values import Options
from attest.imports.records import Listing, Problem, Record, counted
from scoring import intervals
from scoring.policy import read_policy


class Registered(NamedTuple):
    record: Record
    due_on: date | None


@click.command()
@click.argument("path", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--register", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="An exported register.")
@click.option("--source", metavar="NAME", help="The name that the folder was imported under. By default its own.")
@click.option("--interval", metavar="TEXT", help="For pages that give none. By default 12 months.")
@click.option("--as-of", type=click.DateTime(["%Y-%m-%d"]), help="The day to check for. By default today.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read dates such as 03/04/2026.")
@click.option("--format", "style", type=click.Choice(["text", "github"]), default="text", show_default=True)
def check(
    path: Path,
    register: Path | None,
    source: str | None,
    interval: str | None,
    as_of: datetime | None,
    date_order: dates.Order | None,
    style: str,
) -> None:
    """List the Markdown pages whose front matter is invalid or whose review has lapsed.

    With --register, reviews and decisions made in Attest count too. The exit status is 1 if anything is listed.
    """
    options = Options(zone=_zone(), date_order=date_order)
    today = (as_of or options.now.astimezone(options.zone)).date()
    listing = folders.read_folder(path, source or path.resolve().name, options)
    if not listing.records:
        raise Refused(f"There are no Markdown pages in {path}.")
    registered = _registered(register, options) if register else {}
    if register and not any(record.id in registered for record in listing.records):
        example = listing.records[0].id
        raise Refused(f"{register} has none of these pages, such as {example!r}. Name their source with --source.")
    invalid = [*listing.problems, *_unknown_successors(listing, registered)]
    usual = intervals.interval(interval or read_policy().review.interval)
    lapsed = [
        Problem(f"The review has lapsed: it was due on {due_on}.", record.file, record.line)
        for record, due_on in _due_dates(listing, registered, usual, options)
        if due_on and due_on < today
    ]
    for problem in sorted(invalid + lapsed, key=lambda one: (one.file, one.line)):
        file = (path / problem.file).as_posix()
        text = str(Problem(problem.message, field=problem.field, value=problem.value))
        click.echo(_annotation(file, problem.line, text) if style == "github" else f"{file}:{problem.line}: {text}")
    pages = counted(len(listing.records), "page")
    click.echo(f"{pages}: {len(lapsed):,} lapsed, {counted(len(invalid), 'problem')}.", err=True)
    if invalid or lapsed:
        raise SystemExit(1)


def _zone() -> ZoneInfo:
    name = os.environ.get("ATTEST_TIME_ZONE", "").strip() or "UTC"
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise Refused(f"ATTEST_TIME_ZONE must be a name like Europe/Berlin, not {name!r}.") from None


def _registered(path: Path, options: Options) -> dict[str, Registered]:
    """By id and by alias: a page that was renamed, or that joined a table's document, has its id as an alias."""
    table = tables.read_table(path)
    if "due_on" not in table.headers:
        raise Refused(f"{path} is not an exported register. Make one with `attest export register`.", "register")
    due = {line: row[table.headers.index("due_on")] for line, row in zip(table.lines, table.rows, strict=True)}
    found = [
        Registered(record, dates.read(str(due[record.line]), UTC).date() if due[record.line] else None)
        for record in rows.listing(table, options).records
    ]
    return {alias: one for one in found for alias in one.record.aliases} | {one.record.id: one for one in found}


def _due_dates(
    listing: Listing, registered: Mapping[str, Registered], usual: str, options: Options
) -> Iterator[tuple[Record, date | None]]:
    replaced = {one for page in listing.records if page.approved or page.superseded_by for one in page.replaces}
    for page in listing.records:
        ours, due_on = registered.get(page.id, Registered(page, None))
        states = {page.approval_state, ours.approval_state}
        if page.id in replaced or page.superseded_by or states & {"draft", "retired"}:
            continue
        if ours is not page and ours.reviewed_at and ours.reviewed_at >= (page.reviewed_at or ours.reviewed_at):
            yield page, due_on
        elif page.reviewed_at:
            day = page.reviewed_at.astimezone(options.zone).date()
            yield page, intervals.after(day, ours.review_interval or page.review_interval or usual)


def _unknown_successors(listing: Listing, registered: Mapping[str, Registered]) -> Iterator[Problem]:
    known = {record.id for record in listing.records} | registered.keys()
    for record in listing.records:
        for key in record.superseded_by:
            if key not in known and "://" not in key:
                yield record.problem("superseded_by", key, "There is no such page.")


def _annotation(file: str, line: int, text: str) -> str:
    """A workflow command, escaped so that a page's text cannot start another."""

    def escaped(value: str, special: str) -> str:
        return value.translate({ord(character): f"%{ord(character):02X}" for character in special})

    name, message = escaped(os.path.relpath(file), "%\r\n:,"), escaped(text, "%\r\n")
    return f"::error file={name},line={line or 1}::{message}"
