"""Installs the two versions alike, and measures them in turns."""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from benchmarks.harness import Row
from tests.services import ROOT
from tests.upgrade.versions import RELEASED_COMMIT, VersionedSite, unpack_released_code

PACKAGES = ["attest", "scoring"]
# It writes no bytecode itself, so what it finds was there before.
PRINT_BYTECODE_PATH = """
import importlib, sys

sys.dont_write_bytecode = True
print(importlib.import_module(sys.argv[1]).__cached__)
"""

T = TypeVar("T")


@dataclass(frozen=True)
class Figures:
    """One measurement of each version."""

    today: float
    released: float

    def to_row(self, what: str, unit: str, goal: str = "") -> Row:
        return Row(what, self.today, self.released, unit, RELEASED_COMMIT, goal)


@contextmanager
def prepare_versions() -> Iterator[Path]:
    """Gives a folder with the released code. Both versions have their bytecode compiled, as installed packages do."""
    with tempfile.TemporaryDirectory() as folder:
        released_code = unpack_released_code(Path(folder).resolve())
        for code in (ROOT, released_code):
            subprocess.run([sys.executable, "-m", "compileall", "-q", *PACKAGES], cwd=code, check=True)
        yield released_code


@contextmanager
def open_site(code: Path, server: str | None) -> Iterator[VersionedSite]:
    """Gives an empty site, having checked that it runs the code in this folder, from bytecode."""
    variables = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": ""}
    with tempfile.TemporaryDirectory() as folder, VersionedSite(folder, server, code, **variables) as site:
        for package in PACKAGES:
            bytecode = Path(site.run_python(PRINT_BYTECODE_PATH, package).strip())
            assert bytecode.is_relative_to(code / package), f"{package} comes from {bytecode}, not from {code}."
            assert bytecode.exists(), f"{bytecode} has not been compiled."
        yield site


def measure_in_turns(measure: Callable[[T], float], today: T, released: T, turns: int) -> Figures:
    """Returns each version's median. They go first alternately, so that neither gains by its place."""
    today_values = []
    released_values = []
    for turn in range(turns):
        if turn % 2 == 0:
            today_values.append(measure(today))
            released_values.append(measure(released))
        else:
            released_values.append(measure(released))
            today_values.append(measure(today))
    return Figures(today=statistics.median(today_values), released=statistics.median(released_values))
