"""`attest export`."""

import sys
from pathlib import Path
from typing import Any

import click
import msgspec

from attest.core.files import whole_file
from attest.history.events import OPERATOR
from attest.reports import exports
from attest.reports.catalogue import REPORTS, Report
from attest.reports.selection import DAYS, HELP

FILE = click.Path(dir_okay=False, path_type=Path)
FLAGS = {"as_of": "--as-of", "doc_class": "--class"}
FORMAT_HELP = "Default: the one that the output file's name ends in, else csv."
DAY: dict[str, Any] = {"type": click.DateTime(["%Y-%m-%d"]), "callback": lambda _, __, day: day and day.date()}


def _export_command(report: Report) -> click.Command:
    def run(output: Path | None, **given: Any) -> None:
        if output and not given["format"]:
            given["format"] = {exports.suffix(one): one for one in report.formats}.get(output.suffix.lower())
        order = msgspec.convert({name: value for name, value in given.items() if value}, exports.Order)
        if not output and order.format in ("xlsx", "bundle") and sys.stdout.isatty():
            raise click.UsageError(f"{order.format} is not for a terminal: give --output FILE.")
        with whole_file(output) as file:
            file.writelines(exports.export(report, order, actor=OPERATOR).chunks)

    options: list[click.Parameter] = [
        click.Option([FLAGS.get(name, f"--{name}"), name], help=HELP[name], **(DAY if name in DAYS else {}))
        for name in report.filters
    ]
    options += [
        click.Option(["--format"], type=click.Choice(report.formats, case_sensitive=False), help=FORMAT_HELP),
        click.Option(["--output"], type=FILE, help="Default: standard output."),
    ]
    return click.Command(report.name, callback=run, params=options, help=report.summary)


export = click.Group(
    "export",
    [_export_command(report) for report in REPORTS.values()],
    help="Export the register, the history or a report. Each export is an event in the history.",
)
