"""`attest export`, with a subcommand for the audit pack and one for each report."""

import sys
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import IO, Any

import click
import msgspec

from attest.core.files import open_output
from attest.history.events import OPERATOR
from attest.reports.exports import ExportFile, ExportOptions, export_report
from attest.reports.filters import DATE_FILTERS, HELP_TEXTS
from attest.reports.formats.catalogue import FORMATS
from attest.reports.kinds.catalogue import REPORTS, Report
from attest.reports.pack import export as pack

# The other filters' flags are their names.
FLAGS = {"as_of": "--as-of", "doc_class": "--class"}
OUTPUT_PATH = click.Path(dir_okay=False, path_type=Path)


def _run_export(report: Report, output: Path | None, **arguments: Any) -> None:
    if output and not arguments["format"]:
        arguments["format"] = _guess_format(report, output)
    options = msgspec.convert(_drop_empty(arguments), ExportOptions)

    if output is None and FORMATS[options.format].is_binary and sys.stdout.isatty():
        raise click.UsageError(f"{options.format} is not for a terminal: give --output FILE.")

    with open_output(output) as destination:
        _save(export_report(report, options, actor=OPERATOR), destination)


def _run_pack_export(output: Path, **arguments: Any) -> None:
    options = msgspec.convert(_drop_empty(arguments), pack.PackOptions)
    with open_output(output) as destination:
        _save(pack.export_pack(options, actor=OPERATOR), destination)


def _drop_empty(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value}


def _save(file: ExportFile, destination: IO[bytes]) -> None:
    destination.writelines(file.chunks)
    if file.warning:
        click.echo(file.warning, err=True)


def _guess_format(report: Report, output: Path) -> str | None:
    for name in report.formats:
        if FORMATS[name].suffix == output.suffix.lower():
            return name
    return None


def _build_command(report: Report) -> click.Command:
    filter_options = [_build_filter_option(name) for name in report.filters]
    format_option = click.Option(
        ["--format"],
        type=click.Choice(report.formats, case_sensitive=False),
        help="Default: the one that the output file's name ends in, else csv.",
    )
    output_option = click.Option(["--output"], type=OUTPUT_PATH, help="Default: standard output.")
    return click.Command(
        name=report.name,
        help=report.summary,
        params=[*filter_options, format_option, output_option],
        callback=partial(_run_export, report),
    )


def _build_pack_command() -> click.Command:
    return click.Command(
        name="pack",
        help="The audit pack: a summary, the register, the reviews, the lapses and their proof, in one signed zip.",
        params=[
            _build_filter_option("from", required=True),
            _build_filter_option("to", required=True),
            _build_filter_option("doc_class"),
            click.Option(["--output"], type=OUTPUT_PATH, required=True, help="The zip to write."),
        ],
        callback=_run_pack_export,
    )


def _build_filter_option(name: str, required: bool = False) -> click.Option:
    flag = FLAGS.get(name, f"--{name}")
    if name in DATE_FILTERS:
        day = click.DateTime(["%Y-%m-%d"])
        return click.Option([flag, name], help=HELP_TEXTS[name], required=required, type=day, callback=_to_date)
    return click.Option([flag, name], help=HELP_TEXTS[name], required=required)


def _to_date(context: click.Context, option: click.Parameter, value: datetime | None) -> date | None:
    return value.date() if value else None


export = click.Group(
    name="export",
    commands=[_build_pack_command(), *map(_build_command, REPORTS.values())],
    help="Export an audit pack, the history or a report. Each export is an event in the history.",
)
