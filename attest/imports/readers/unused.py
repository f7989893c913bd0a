"""Names the keys or columns that no field took, and that look as if one should have."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from datetime import UTC

from msgspec import Struct

from attest.accounts.names import ADDRESS
from attest.core.errors import Refused
from attest.core.plurals import count_of
from attest.imports.readers.cells import Cell, format_cell, normalize_words
from attest.imports.readers.config import IGNORE, normalize_name
from attest.imports.readers.dates import parse_date
from attest.imports.readers.remedies import Remedies
from attest.imports.readers.values import APPROVAL_STATES

MAX_NAMED = 4
VALUES_SAMPLED = 20
MAX_EXAMPLE_LENGTH = 40
# The field that a name suggests for its dates. The first that fits counts.
DATE_HINTS = {
    "next_review_on": re.compile("next|due|expir|renew|stale|until"),
    "reviewed_at": re.compile("review|verif|check|approv|audit|confirm"),
    "updated_at": re.compile("modif|updat|edit|chang|revis"),
}
PRIORITY = ("reviewed_at", "next_review_on", "approval_state", "owner", "updated_at", IGNORE)
OWNER_HINT = re.compile("owner|maintainer|steward|responsible|custodian|contact|^lead|^team|^authors?$")
STATE_HINT = re.compile("status|^state$|lifecycle|^stage$")
STATE_WORDS = {word for words in APPROVAL_STATES.values() for word in words.split(", ")}


class UnusedName(Struct, frozen=True):
    name: str
    count: int
    example: str
    looks_like: str
    field: str  # the likeliest; `IGNORE` for a date of which the name says nothing

    def describe(self, unit: str, remedies: Remedies) -> str:
        advice = remedies.describe_mapping(self.name, "reviewed_at" if self.field == IGNORE else self.field)
        if self.field == IGNORE:
            advice = f"Its name does not say that it is a review. {advice}"
        return (
            f"Not used: “{self.name}” looks like {self.looks_like} ({count_of(self.count, unit)}, such as "
            f"“{self.example}”). {advice}"
        )


def describe_unused(cells_by_name: Mapping[str, Counter[Cell]], unit: str, remedies: Remedies) -> list[str]:
    """A few notes, the likeliest to matter first. `unit` is what holds one cell: "page" or "row"."""
    found = find_unused(cells_by_name)
    notes = [unused.describe(unit, remedies) for unused in found[:MAX_NAMED]]
    if found[MAX_NAMED:]:
        others = ", ".join(f"“{unused.name}” ({unused.count:,})" for unused in found[MAX_NAMED : MAX_NAMED + 20])
        notes.append(f"Not used either, and like dates, owners or states: {others}.")
    return notes


def find_unused(cells_by_name: Mapping[str, Counter[Cell]]) -> list[UnusedName]:
    found = [_classify(name, cells) for name, cells in cells_by_name.items() if cells]
    return sorted(filter(None, found), key=lambda unused: (PRIORITY.index(unused.field), -unused.count, unused.name))


def _classify(name: str, cells: Counter[Cell]) -> UnusedName | None:
    sample = [cell for cell, _ in cells.most_common(VALUES_SAMPLED)]
    texts = [format_cell(cell).strip() for cell in sample]
    spelling = normalize_name(name)

    def most_are(fits: Callable[[str], object]) -> bool:
        return 2 * sum(bool(fits(text[:200])) for text in texts) > len(texts)

    # A list of revisions holds dates among other texts.
    dated_lists = [cell for cell in sample if isinstance(cell, tuple) and any(map(is_date, cell[:5]))]
    if most_are(is_date) or 2 * len(dated_lists) > len(sample):
        looks_like = "a date"
        field = next((field for field, hint in DATE_HINTS.items() if hint.search(spelling)), IGNORE)
    elif STATE_HINT.search(spelling) or most_are(lambda text: normalize_words(text) in STATE_WORDS):
        looks_like = "a state"
        field = "approval_state"
    elif OWNER_HINT.search(spelling) or most_are(ADDRESS.fullmatch):
        looks_like = "an owner"
        field = "owner"
    else:
        return None

    example = " ".join(texts[0].split())[:MAX_EXAMPLE_LENGTH]
    return UnusedName(_keep_printable(name[:100]), cells.total(), _keep_printable(example), looks_like, field)


def _keep_printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def is_date(text: str) -> bool:
    if text.isdigit():
        return False
    for order in ("dmy", "mdy"):
        try:
            parse_date(text, UTC, order)
        except Refused:
            continue
        return True
    return False
