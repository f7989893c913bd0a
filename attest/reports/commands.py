"""`attest export`, with a subcommand for each report."""

import sys
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import Any

import click
import msgspec

from attest.core.files import open_output
from attest.history.events import OPERATOR
from attest.reports.exports import ExportOptions, export_report
from attest.reports.filters import DATE_FILTERS, HELP_TEXTS
from attest.reports.formats.catalogue import FORMATS
from attest.reports.kinds.catalogue import REPORTS, Report

# The other filters' flags are their names.
FLAGS = {"as_of": "--as-of", "doc_class": "--class"}


def _run_export(report: Report, output: Path | None, **arguments: Any) -> None:
    if output and not arguments["format"]:
        arguments["format"] = _guess_format(report, output)
    given = {name: value for name, value in arguments.items() if value}
    options = msgspec.convert(given, ExportOptions)

    if output is None and FORMATS[options.format].is_binary and sys.stdout.isatty():
        raise click.UsageError(f"{options.format} is not for a terminal: give --output FILE.")

    with open_output(output) as destination:
        file = export_report(report, options, actor=OPERATOR)
        destination.writelines(file.chunks)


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
    output_option = click.Option(
        ["--output"],
        type=click.Path(dir_okay=False, path_type=Path),
        help="Default: standard output.",
    )
    return click.Command(
        name=report.name,
        help=report.summary,
        params=[*filter_options, format_option, output_option],
        callback=partial(_run_export, report),
    )


def _build_filter_option(name: str) -> click.Option:
    flag = FLAGS.get(name, f"--{name}")
    if name in DATE_FILTERS:
        return click.Option([flag, name], help=HELP_TEXTS[name], type=click.DateTime(["%Y-%m-%d"]), callback=_to_date)
    return click.Option([flag, name], help=HELP_TEXTS[name])


def _to_date(context: click.Context, option: click.Parameter, value: datetime | None) -> date | None:
    return value.date() if value else None


export = click.Group(
    name="export",
    commands=[_build_command(report) for report in REPORTS.values()],
    help="Export the register, the history or a report. Each export is an event in the history.",
)
