"""Whole `attest import` commands: of new rows, of the same rows again, and of rows that have all changed."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.databases import list_databases
from benchmarks.harness import Row, time_action
from benchmarks.register import USUAL_SIZE, write_register
from benchmarks.release.versions import measure_in_turns, open_site, prepare_versions
from tests.services import ROOT

TURNS = 5


@dataclass(frozen=True)
class Case:
    name: str
    earlier_file: Path | None  # imported beforehand, and not timed
    file: Path
    outcome: str  # the summary must report this of every row
    goal: str = ""


def run(postgres: str) -> Iterator[Row]:
    with prepare_versions() as released_code, tempfile.TemporaryDirectory() as folder:
        original = write_register(Path(folder, "original.csv"), USUAL_SIZE)
        edited = write_register(Path(folder, "edited.csv"), USUAL_SIZE, seed=2)
        cases = [
            Case("new rows", earlier_file=None, file=original, outcome="added", goal="≥ 0.7"),
            Case("unchanged rows", earlier_file=original, file=original, outcome="unchanged"),
            Case("rows that have all changed", earlier_file=original, file=edited, outcome="updated"),
        ]

        for database, server in list_databases(postgres).items():
            for case in cases:
                rates = measure_in_turns(partial(_measure_rate, case, server), ROOT, released_code, TURNS)
                yield rates.to_row(f"Import of {USUAL_SIZE:,} {case.name}, {database}", "rows/s", case.goal)


def _measure_rate(case: Case, server: str | None, code: Path) -> float:
    with open_site(code, server) as site:

        def import_and_check() -> None:
            summary = site.run("import", case.file, "--source", "register").stdout
            assert f"{USUAL_SIZE:,} {case.outcome}" in summary, summary

        if case.earlier_file:
            site.run("import", case.earlier_file, "--source", "register")
        else:
            # Creates the tables, which is no part of an import.
            site.run("import", write_register(site.folder / "tiny.csv", 1), "--dry-run")

        return USUAL_SIZE / time_action(import_and_check)
