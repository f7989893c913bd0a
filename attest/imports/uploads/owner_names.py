"""Matches the names in a table's owner columns, such as “Ada Example”, to people."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from msgspec import Struct

from attest.accounts.models import Person, Team
from attest.accounts.names import name_words
from attest.core.errors import Refused
from attest.imports.models import OwnerMatch
from attest.imports.readers.cells import Cell
from attest.imports.readers.config import Config
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.tables.columns import ColumnMapping
from attest.imports.readers.tables.table import Table
from attest.imports.readers.values import parse_owners

MAX_NAMES = 500


class OwnerName(Struct, frozen=True):
    text: str
    row_count: int
    # What an admin chose last time, or else the one person who goes by this name, or else empty.
    suggested_owner: str


def find_names(table: Table, mapping: ColumnMapping, config: Config, own_matches: Mapping[str, str]) -> list[OwnerName]:
    """Return the owners and delegates that are neither an address nor plainly a team, the commonest first.

    `own_matches` were chosen for this table's earlier editions, and go before those of other tables.
    """
    counts = _count_names(table, mapping, config)
    if not counts:
        return []

    earlier_matches = dict(OwnerMatch.objects.values_list("name", "owner")) | dict(own_matches)
    emails_by_words = _index_people()

    names = []
    for text, row_count in counts.most_common(MAX_NAMES):
        emails = emails_by_words.get(name_words(text), set())
        if text in earlier_matches:
            suggested_owner = earlier_matches[text]
        elif len(emails) == 1:
            suggested_owner = next(iter(emails))
        else:
            suggested_owner = ""
        names.append(OwnerName(text, row_count, suggested_owner))
    return names


def save_matches(owners_by_name: Mapping[str, str]) -> None:
    matches = [OwnerMatch(name=name, owner=owner) for name, owner in owners_by_name.items()]
    OwnerMatch.objects.bulk_create(matches, update_conflicts=True, unique_fields=["name"], update_fields=["owner"])


def _count_names(table: Table, mapping: ColumnMapping, config: Config) -> Counter[str]:
    cell_counts: Counter[Cell | None] = Counter()
    for field in ("owner", "delegates"):
        if field in mapping:
            cell_counts.update(row[mapping[field]] for row in table.rows)

    team_names = set(Team.objects.values_list("name", flat=True))
    options = ReadOptions(config=config)
    name_counts: Counter[str] = Counter()
    for cell, count in cell_counts.items():
        try:
            names = parse_owners(cell or "", options)
        except Refused:
            continue  # The import lists it as a problem.

        for name in names:
            if "@" not in name and not name.startswith("#") and name not in team_names:
                name_counts[name] += count
    return name_counts


def _index_people() -> dict[frozenset[str], set[str]]:
    """Return active people's addresses by the words of their name, and by the words before their address's @."""
    emails_by_words = defaultdict(set)
    for name, email in Person.objects.filter(is_active=True).values_list("name", "email"):
        local_part = email.partition("@")[0]
        for words in (name_words(name), name_words(local_part)):
            if words:
                emails_by_words[words].add(email)
    return emails_by_words
