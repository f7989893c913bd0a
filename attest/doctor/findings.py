"""One line of the doctor's report."""

import enum
from dataclasses import dataclass

# How long a check waits for each answer from another server.
TIMEOUT_SECONDS = 5


class Verdict(enum.StrEnum):
    """In the order in which the page shows them."""

    FAILED = "failed"
    WARNING = "warning"  # it works, but probably not as the operator wants
    OK = "ok"
    SKIPPED = "skipped"  # it is not in use, or cannot be tried


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    text: str


def ok(text: str) -> Finding:
    return Finding(Verdict.OK, text)


def warning(text: str) -> Finding:
    return Finding(Verdict.WARNING, text)


def failed(text: str) -> Finding:
    return Finding(Verdict.FAILED, text)


def skipped(text: str) -> Finding:
    return Finding(Verdict.SKIPPED, text)
