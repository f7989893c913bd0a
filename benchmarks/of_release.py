"""Today's code beside the released commit, in turns, on each database. `release.pages` and so on run one part."""

from collections.abc import Iterator

from benchmarks.harness import Row
from benchmarks.release import digests, factors, history, imports, pages, reports, upgrade

PARTS = {
    "factors": factors.run,
    "pages": pages.run,
    "imports": imports.run,
    "digests": digests.run,
    "history": history.run,
    "reports": reports.run,
    "upgrade": upgrade.run,
}


def run(postgres: str) -> Iterator[Row]:
    for run_part in PARTS.values():
        yield from run_part(postgres)
