"""Measures time and memory. Each `of_` module has `run(postgres)`, which yields the rows to print."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

from tests.services import Site

# A child starts with its parent's peak memory as its own, so the command gets a small parent.
MEASURE_COMMAND = """
import resource, subprocess, sys, time

start = time.perf_counter()
subprocess.run([sys.executable, "-m", "attest", *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""

Action = Callable[[], object]


@dataclass(frozen=True)
class Row:
    """Two measurements in `unit` from the same run. `against` names the second, and `goal` is about their ratio."""

    what: str
    ours: float
    theirs: float
    unit: str
    against: str
    goal: str = ""

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_megabytes: float
    stderr: str


def time_action(action: Action, repeats: int = 1) -> float:
    """Returns the median of the seconds that the action takes."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def time_command(site: Site, *arguments: object) -> float:
    """Returns the seconds that one `attest` command takes, start-up included."""
    return time_action(lambda: site.run(*arguments))


def measure_command(site: Site, *arguments: object) -> Cost:
    """Returns the time and memory that one `attest` command takes, start-up included. Throws its output away."""
    command = [sys.executable, "-c", MEASURE_COMMAND, *map(str, arguments)]
    process = subprocess.run(command, env=site.env, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr

    seconds, megabytes = process.stdout.split()
    return Cost(seconds=float(seconds), peak_megabytes=float(megabytes), stderr=process.stderr)


def compare_time(what: str, large: Cost, small: Cost, against: str) -> Row:
    """`large` had ten times as much to do as `small`."""
    return Row(what, large.seconds, small.seconds, "s", against, goal="10 is linear")


def compare_memory(what: str, large: Cost, small: Cost, against: str) -> Row:
    return Row(f"{what}, peak memory", large.peak_megabytes, small.peak_megabytes, "MB", against, goal="1 is flat")
