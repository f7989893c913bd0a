"""`attest check` and `attest write-back`."""

import os
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

import click
from msgspec.structs import replace

from attest.core.errors import Refused
from attest.core.plurals import count_of
from attest.core.terminal import escape_controls
from attest.imports.checkout.changed_pages import (
    add_former_ids,
    find_changes,
    keep_faults_of_changes,
    rebuild_earlier_folder,
)
from attest.imports.checkout.page_checks import Checker, Faults
from attest.imports.checkout.page_edits import save_edit
from attest.imports.checkout.register import Register, read_register
from attest.imports.checkout.server import fetch_register
from attest.imports.checkout.write_back import Planner, Update, find_missing_pages
from attest.imports.readers.config import Config, load_config, read_config_file
from attest.imports.readers.dates import DateOrder
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.pages.folders import list_pages
from attest.imports.records import Listing, Problem, Record
from scoring import intervals
from scoring.policy import read_policy

# What GitHub's workflow commands escape in their message, and in a property such as the file's name.
MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
PROPERTY_ESCAPES = MESSAGE_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})

path_argument = click.argument("path", type=click.Path(exists=True, file_okay=False, path_type=Path))
register_option = click.option(
    "--register",
    "register_file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="An exported register.",
)
source_option = click.option(
    "--source", metavar="NAME", help="The name that the folder was imported under. By default its own."
)
config_option = click.option(
    "--config",
    "config_file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="An attest.toml, besides any in the folder or its repository's root.",
)
date_order_option = click.option(
    "--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read dates such as 03/04/2026."
)
encoding_option = click.option("--encoding", help="The pages' encoding, unless it is UTF-8, UTF-16 or Windows-1252.")


@click.command()
@path_argument
@register_option
@click.option("--server", is_flag=True, help="Ask the server at ATTEST_URL for the register, with ATTEST_TOKEN.")
@source_option
@config_option
@click.option("--since", metavar="REF", help="Fail only for what has changed since this branch, tag or commit.")
@click.option("--interval", metavar="TEXT", help="For pages that give none. By default 12 months.")
@click.option("--as-of", type=click.DateTime(["%Y-%m-%d"]), help="The day to check for. By default today.")
@date_order_option
@encoding_option
@click.option("--format", "output_format", type=click.Choice(["text", "github"]), default="text", show_default=True)
def check(
    path: Path,
    register_file: Path | None,
    server: bool,
    source: str | None,
    config_file: Path | None,
    since: str | None,
    interval: str | None,
    as_of: datetime | None,
    date_order: DateOrder | None,
    encoding: str | None,
    output_format: str,
) -> None:
    """List the pages whose keys are invalid or whose review has lapsed.

    With --register or --server, reviews and decisions made in Attest count too, and pages that need changes are
    listed. The exit status is 1 if anything is listed.
    """
    if register_file and server:
        raise click.UsageError("Give --register or --server, not both.")

    source = source or path.resolve().name
    options = ReadOptions(zone=_get_time_zone(), date_order=date_order, config=_load_config(path, config_file))
    today = as_of.date() if as_of else options.local_date(options.now)
    default_interval = intervals.parse_interval(interval or read_policy().review.interval)

    changes = None if since is None else find_changes(path, since)
    listing = _read_pages(path, source, options, encoding)
    if changes:
        listing = add_former_ids(listing, source, changes)

    register = Register("", rows=[])
    if register_file or server:
        register = _load_register(register_file, listing.records, options)

    checker = Checker(register, options, default_interval, today)
    all_faults = checker.find_faults(listing)
    faults = all_faults
    if changes and all_faults.problems:
        with TemporaryDirectory(prefix="attest-") as name:
            earlier_folder = Path(name)
            rebuild_earlier_folder(path, [page.path for page in listing.records], changes, earlier_folder)
            earlier_listing = list_pages(earlier_folder, source, options, encoding=encoding, copy_of=path)
            earlier_faults = checker.find_faults(earlier_listing)
        faults = keep_faults_of_changes(all_faults, earlier_faults, listing, changes)

    # One line of attest.toml settles a key on all pages, so the first page stands for them.
    unsettled = set(listing.unsettled)
    unsettled_faults = [problem for problem in faults.invalid if problem in unsettled]
    repeats = set(unsettled_faults[1:])
    faults = faults.filter(lambda problem: problem not in repeats)
    _print_problems(faults.problems, path, output_format)
    for note in listing.notes:
        click.echo(escape_controls(note), err=True)
    click.echo(f"{count_of(len(listing.records), 'page')}: {_count_faults(faults)}.", err=True)

    failing = set(faults.problems) | repeats
    old_faults = all_faults.filter(lambda problem: problem not in failing)
    if old_faults.problems:
        click.echo(f"Not listed, in pages unchanged since {since}: {_count_faults(old_faults)}.", err=True)
    if failing:
        raise SystemExit(1)


@click.command()
@path_argument
@register_option
@source_option
@config_option
@date_order_option
@encoding_option
@click.option("--dry-run", is_flag=True, help="Show what would be written, and write nothing.")
def write_back(
    path: Path,
    register_file: Path | None,
    source: str | None,
    config_file: Path | None,
    date_order: DateOrder | None,
    encoding: str | None,
    dry_run: bool,
) -> None:
    """Write the dates of later reviews into the pages, and change nothing else.

    Without --register, it asks the server at ATTEST_URL, with ATTEST_TOKEN. It names each page that it skips. The exit
    status is 1 if a file could not be saved.
    """
    source = source or path.resolve().name
    options = ReadOptions(date_order=date_order, config=_load_config(path, config_file))
    listing = _read_pages(path, source, options, encoding)
    pages = listing.records
    register = _load_register(register_file, pages, options)

    plan = Planner(path, pages, options, encoding).plan(register)
    lines = [replace(problem, message=f"Skipped. {problem.message}") for problem in plan.skipped]
    lines += find_missing_pages(register, register.match(pages), source)
    page_paths = {page.path for page in pages}
    lines += [problem for problem in listing.problems if problem.file not in page_paths]

    failures = 0
    for update in plan.updates:
        try:
            if not dry_run:
                save_edit(path / update.path, update.edit)
            message = _describe_update(update, dry_run)
        except (OSError, Refused) as error:
            failures += 1
            message = f"The file cannot be saved. {error}"
        lines.append(Problem(message, update.path, update.key.line))

    _print_problems(lines, path, "text")
    written = f"{len(plan.updates) - failures:,} {'to write' if dry_run else 'written'}"
    skipped = len(plan.skipped) + failures
    others = len(pages) - len(plan.updates) - len(plan.skipped)
    click.echo(
        f"{count_of(len(pages), 'page')}: {written}, {skipped:,} skipped, {others:,} with nothing to write.", err=True
    )
    if failures:
        raise SystemExit(1)


def _load_config(folder: Path, file: Path | None) -> Config:
    return load_config(folder, read_config_file(file) if file else "")


def _get_time_zone() -> ZoneInfo:
    name = os.environ.get("ATTEST_TIME_ZONE", "").strip() or "UTC"
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise Refused(f"ATTEST_TIME_ZONE must be a name like Europe/Berlin, not {name!r}.") from None


def _read_pages(folder: Path, source: str, options: ReadOptions, encoding: str | None) -> Listing:
    listing = list_pages(folder, source, options, encoding=encoding)
    if not listing.records:
        raise Refused(" ".join([f"There are no pages in {folder}.", *listing.notes[1:]]))
    return listing


def _load_register(file: Path | None, pages: Sequence[Record], options: ReadOptions) -> Register:
    register = read_register(file, options) if file else fetch_register()
    if register.match(pages):
        return register

    message = f"{register.name} has none of these pages, such as {pages[0].id!r}. Name their source with --source."
    if register.is_from_server:
        message += " If that is right, use a service token: a member's does not see every document."
    raise Refused(message)


def _count_faults(faults: Faults) -> str:
    counts = [f"{len(faults.lapsed):,} lapsed", count_of(len(faults.invalid), "problem")]
    if faults.needing_changes:
        counts.append(f"{len(faults.needing_changes):,} in need of changes")
    return ", ".join(counts)


def _describe_update(update: Update, dry_run: bool) -> str:
    verb = "Would change" if dry_run else "Changed"
    message = f"{verb} {update.key.name} from {update.edit.old_date} to {update.edit.new_date}."
    if update.reviewed_by:
        message += f" The page still names {update.reviewed_by[:120]!r} as its reviewer: see that this is right."
    return message


def _print_problems(problems: Sequence[Problem], folder: Path, output_format: str) -> None:
    for problem in sorted(problems, key=lambda problem: (problem.file, problem.line)):
        file = (folder / problem.file).as_posix()
        if output_format == "github":
            click.echo(_format_annotation(file, problem))
        else:
            click.echo(escape_controls(str(replace(problem, file=file))))


def _format_annotation(file: str, problem: Problem) -> str:
    """Return a workflow command, escaped so that a page's text cannot start another."""
    file = os.path.relpath(file).translate(PROPERTY_ESCAPES)
    message = str(replace(problem, file="", line=0)).translate(MESSAGE_ESCAPES)
    return f"::error file={file},line={problem.line or 1}::{message}"
