"""`attest import`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from django.conf import settings

from attest.core.errors import Refused
from attest.history.events import OPERATOR
from attest.history.log import head, writing
from attest.imports import runner, runs, source_settings, validation
from attest.imports.file_imports import import_file
from attest.imports.layouts import TableFile
from attest.imports.progress import terminal_progress
from attest.imports.readers.config import load_config, read_config_file
from attest.imports.readers.dates import DateOrder
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.pages.folders import read_folder
from attest.imports.readers.pages.paths import is_page
from attest.imports.summary import DocumentChange, Summary
from attest.imports.versions import known_pages
from attest.imports.versions.showing_changes import set_show_changes


@click.command("import")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--source", metavar="NAME", help="The source's name. By default the folder's or the file's.")
@click.option(
    "--config",
    "config_file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="An attest.toml, for what Attest cannot know of this source. It is remembered.",
)
@click.option("--base-url", default="", metavar="URL", help="Where a folder's pages are published.")
@click.option("--default-owner", default="", metavar="OWNER", help="For documents that have no other.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read dates such as 03/04/2026.")
@click.option("--encoding", metavar="NAME", help="Needed for any but UTF-8, UTF-16 and Windows-1252.")
@click.option("--sheet", metavar="NAME", help="A workbook's sheet. By default the one most like a register.")
@click.option("--header-row", type=click.IntRange(min=1), metavar="N", help="The row that holds a table's headings.")
@click.option("--id-prefix", metavar="TEXT", help="Put before a table's ids, such as IT-. It is remembered.")
@click.option("--complete", is_flag=True, help="The table lists its whole source: what it lacks has left.")
@click.option("--reviews/--no-reviews", default=None, help="Each row is a past review. Assumed if it has an outcome.")
@click.option(
    "--show-changes/--no-show-changes",
    default=None,
    help="Keep the passages of a folder's pages that changed since their review, for reviewers. It is remembered.",
)
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
def import_(
    path: Path,
    source: str | None,
    config_file: Path | None,
    base_url: str,
    default_owner: str,
    date_order: DateOrder | None,
    encoding: str | None,
    sheet: str | None,
    header_row: int | None,
    id_prefix: str | None,
    complete: bool,
    reviews: bool | None,
    show_changes: bool | None,
    dry_run: bool,
) -> None:
    """Import a folder or Git checkout of pages, or a CSV, TSV, xlsx or JSON Lines table.

    Good records go in. Problems are listed, and make the exit status 1.
    """
    _check_options(path, sheet, header_row, id_prefix, show_changes)
    name = source or path.resolve().name

    with _explaining_failure(name), terminal_progress() as reporter:
        given_config = read_config_file(config_file) if config_file else None
        config = load_config(path, source_settings.recall_config(name) if given_config is None else given_config)
        options = ReadOptions(zone=settings.ZONE, date_order=date_order, default_owner=default_owner, config=config)

        if path.is_dir():
            known = known_pages.recall(name, show_changes=show_changes)
            listing = read_folder(path, name, options, base_url, encoding, known, reporter)
            # The import checks this too, but only after the source's settings have been changed.
            validation.check_room(name, {record.id: record for record in listing.records})
            runner.set_location(name, str(path.resolve()), move=bool(source), dry_run=dry_run)
            if show_changes is not None and not dry_run:
                set_show_changes(name, show_changes, actor=OPERATOR)
            summary = runner.import_records(
                name, listing, actor=OPERATOR, dry_run=dry_run, progress=reporter.count_records
            )
        else:
            summary = import_file(
                name,
                TableFile(path, path.name, encoding=encoding, sheet=sheet, header_row=header_row),
                options,
                reviews=reviews,
                complete=complete,
                id_prefix=id_prefix,
                is_named=bool(source),
                dry_run=dry_run,
                progress=reporter.count_records,
            )

    if not dry_run:
        if given_config is not None:
            with writing(OPERATOR) as write:
                source_settings.save_config(write, name, given_config)
        runs.record_run(name, OPERATOR, summary)
    _print_summary(summary, dry_run)
    if summary.problems:
        raise SystemExit(1)


def _check_options(
    path: Path, sheet: str | None, header_row: int | None, id_prefix: str | None, show_changes: bool | None
) -> None:
    if path.is_dir():
        if sheet or header_row:
            raise click.UsageError("--sheet and --header-row are for a table, not a folder.")
        if id_prefix is not None:
            raise click.UsageError("A page's id starts with its source's name, so --id-prefix is for a table.")
    elif is_page(path.name):
        raise click.UsageError("A page's id comes from its place in a folder, so import the folder.")
    elif show_changes is not None:
        raise click.UsageError("A table holds no text, so --show-changes is for a folder.")


@contextmanager
def _explaining_failure(source_name: str) -> Iterator[None]:
    log_length = head().length
    try:
        yield
    except (Refused, OSError) as error:
        raise Refused(runs.describe_failure(str(error), source_name, log_length)) from None


def _print_summary(summary: Summary, dry_run: bool) -> None:
    for problem in summary.problems:
        click.echo(problem, err=True)
    for note in summary.notes:
        click.echo(note, err=True)

    if dry_run:
        for change in summary.changes:
            click.echo(_format_change(change))
        click.echo(f"{summary.source}: {summary}. Dry run: nothing was changed.")
    else:
        click.echo(f"{summary.source}: {summary}.")


def _format_change(change: DocumentChange) -> str:
    if change.kind == "updated":
        return f"updated {change.document!r}: {', '.join(change.fields)}"
    return f"{change.kind} {change.document!r}"
