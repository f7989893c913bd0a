"""`attest migrate` on a register that the release imported, and on one ten times as large."""

import re
from collections.abc import Iterator
from pathlib import Path

from benchmarks.databases import analyze_tables, list_databases
from benchmarks.harness import Cost, Row, compare_memory, compare_time, measure_command
from benchmarks.register import LARGE_SIZE, USUAL_SIZE, write_register
from benchmarks.release.versions import open_site, prepare_versions
from tests.services import ROOT

PROGRESS_LINE = re.compile(r"^Documents: [\d,]+ of [\d,]+$", re.MULTILINE)


def run(postgres: str) -> Iterator[Row]:
    with prepare_versions() as released_code:
        for database, server in list_databases(postgres).items():
            usual = _measure_upgrade(released_code, server, USUAL_SIZE)
            large = _measure_upgrade(released_code, server, LARGE_SIZE)
            assert len(PROGRESS_LINE.findall(large.stderr)) > 1, f"No progress was shown on the way:\n{large.stderr}"

            what = f"Upgrade of {LARGE_SIZE:,} documents, {database}"
            against = f"{USUAL_SIZE:,} documents"
            yield compare_time(what, large, usual, against)
            yield compare_memory(what, large, usual, against)


def _measure_upgrade(released_code: Path, server: str | None, documents: int) -> Cost:
    with open_site(released_code, server) as released, open_site(ROOT, server) as today:
        released.run("import", write_register(released.folder / "register.csv", documents))
        analyze_tables(released)
        today.copy_data_of(released)
        cost = measure_command(today, "migrate")

    assert f"Documents: {documents:,} of {documents:,}" in PROGRESS_LINE.findall(cost.stderr), cost.stderr
    return cost
