"""Runs wrk: one thread and 16 connections."""

import statistics
import subprocess
import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

SCRIPT = Path(__file__).with_name("bodies.lua")
ROUNDS = 3
ROUND_SECONDS = 2


@dataclass(frozen=True)
class Result:
    rate: float
    p99_ms: float


class Load:
    """Posts the bodies to the URL in turn, again and again."""

    def __init__(self, url: str, token: str, folder: Path, bodies: Iterable[bytes]) -> None:
        self.url = url
        self.token = token
        self.bodies_file = folder / f"bodies-{uuid.uuid4()}"
        with self.bodies_file.open("wb") as file:
            file.writelines(body + b"\n" for body in bodies)

    def start(self, seconds: int) -> subprocess.Popen[str]:
        command = ["wrk", "-t1", "-c16", f"-d{seconds}", "--timeout=20", "-H", "Content-Type: application/json"]
        if self.token:
            command += ["-H", f"Authorization: Bearer {self.token}"]
        command += ["-s", str(SCRIPT), self.url, "--", str(self.bodies_file)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    def run(self, seconds: int) -> Result:
        return wait_for_result(self.start(seconds))


def wait_for_result(wrk: subprocess.Popen[str]) -> Result:
    """Reads the line that the script prints at the end."""
    output, _ = wrk.communicate()
    rate, p99_ms, failed = map(float, output.splitlines()[-1].split())
    if failed:
        raise RuntimeError(f"{failed:.0f} requests failed: {wrk.args!r}")
    return Result(rate, p99_ms)


def measure_rates(loads: Mapping[str, Load]) -> dict[str, float]:
    """Returns each load's median rate. They take turns, so that a slow moment of the machine falls on all alike."""
    rates = defaultdict(list)
    for _ in range(ROUNDS):
        for name, load in loads.items():
            rates[name].append(load.run(ROUND_SECONDS).rate)
    return {name: statistics.median(rates[name]) for name in loads}
