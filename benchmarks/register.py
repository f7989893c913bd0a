"""An invented register of any size."""

import csv
import random
from datetime import date, timedelta
from pathlib import Path

USUAL_SIZE = 60_000
LARGE_SIZE = 600_000
TRACKED_EVERY = 150  # 400 documents of 60,000
OWNERS = 40
COLUMNS = ["id", "title", "url", "doc_class", "updated_at", "owner", "approval_state", "reviewed_at"]
CLASSES = ["", "", "", "meeting_notes", "meeting_notes", "draft", "runbook", "api_reference", "onboarding", "policy"]
WORDS = "access backup billing budget cache deploy hiring incident network onboarding pricing release travel".split()  # noqa: SIM905


def document_id(number: int) -> str:
    return f"wiki/{WORDS[number % len(WORDS)]}/page-{number:07}"


def document_url(number: int) -> str:
    return f"https://wiki.example.org/{WORDS[number % len(WORDS)]}/page-{number:07}"


def owner_address(number: int) -> str:
    return f"owner{number}@example.org"


def write_register(path: Path, count: int, seed: int = 1) -> Path:
    """Writes a CSV file of documents in no order. Another seed gives the same ids with other values."""
    rng = random.Random(seed)
    today = date.today()  # noqa: DTZ011
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS)
        writer.writeheader()
        for number in rng.sample(range(count), count):
            writer.writerow(_invent_row(number, today, rng))
    return path


def _invent_row(number: int, today: date, rng: random.Random) -> dict[str, object]:
    row: dict[str, object] = {
        "id": document_id(number),
        "url": document_url(number),
        "title": " ".join(rng.sample(WORDS, 4)).capitalize(),
        "updated_at": today - timedelta(rng.randrange(2000)),
    }

    reviewed_at = today - timedelta(rng.randrange(500))
    if number % TRACKED_EVERY == 0:
        row["owner"] = owner_address(rng.randrange(OWNERS))
        row["approval_state"] = "approved"
        row["reviewed_at"] = reviewed_at

    row["doc_class"] = rng.choice(CLASSES)
    return row
