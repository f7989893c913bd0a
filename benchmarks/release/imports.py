"""Whole `attest import` commands: of new rows, of the same rows again, and of rows that have all changed."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.databases import list_databases
from benchmarks.harness import Row, time_action
from benchmarks.register import USUAL_SIZE, write_register
from benchmarks.release.versions import Figures, open_site, prepare_versions
from tests.services import ROOT, Site

TURNS = 5


@dataclass(frozen=True)
class Case:
    name: str
    file: Path
    outcome: str  # the summary must report this of every row
    goal: str = ""


def run(postgres: str) -> Iterator[Row]:
    with prepare_versions() as released_code, tempfile.TemporaryDirectory() as folder:
        original = write_register(Path(folder, "original.csv"), USUAL_SIZE)
        edited = write_register(Path(folder, "edited.csv"), USUAL_SIZE, seed=2)
        cases = [
            Case("new rows", original, outcome="added", goal="≥ 0.7"),
            Case("unchanged rows", original, outcome="unchanged"),
            Case("rows that have all changed", edited, outcome="updated"),
        ]

        for database, server in list_databases(postgres).items():
            rates: dict[Path, list[dict[Case, float]]] = {ROOT: [], released_code: []}
            for turn in range(TURNS):
                # The versions go first alternately, so that neither gains by its place.
                order = [ROOT, released_code] if turn % 2 == 0 else [released_code, ROOT]
                for code in order:
                    rates[code].append(_measure_rates(cases, server, code))

            for case in cases:
                figures = Figures(
                    today=median(turn[case] for turn in rates[ROOT]),
                    released=median(turn[case] for turn in rates[released_code]),
                )
                yield figures.to_row(f"Import of {USUAL_SIZE:,} {case.name}, {database}", "rows/s", case.goal)


def _measure_rates(cases: list[Case], server: str | None, code: Path) -> dict[Case, float]:
    """Takes a new site through the cases, in their order."""
    with open_site(code, server) as site:
        # Creates the tables, which is no part of an import.
        site.run("import", write_register(site.folder / "tiny.csv", 1), "--dry-run")
        return {case: USUAL_SIZE / time_action(partial(_import, site, case)) for case in cases}


def _import(site: Site, case: Case) -> None:
    summary = site.run("import", case.file, "--source", "register").stdout
    assert f"{USUAL_SIZE:,} {case.outcome}" in summary, summary
