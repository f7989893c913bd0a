"""Matches the names in a table's owner column, such as “Ada Example”, to people."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress

from msgspec import Struct

from attest.accounts.models import Person, Team
from attest.core.errors import Refused
from attest.imports.models import Match
from attest.imports.readers import values
from attest.imports.readers.tables import Table

MOST_NAMES = 500


class Name(Struct, frozen=True):
    """`owner` is what an admin chose last time, or else the one person who goes by this name, or else empty."""

    text: str
    rows: int
    owner: str


def names(table: Table, columns: Mapping[str, int]) -> list[Name]:
    """Those that are neither an address nor plainly a team, the commonest first."""
    counts, teams = Counter[str](), set(Team.objects.values_list("name", flat=True))
    cells = Counter(row[columns[field]] for field in ("owner", "delegates") if field in columns for row in table.rows)
    for cell, count in cells.items():
        with suppress(Refused):  # the import lists it
            for name in values.read("delegates", cell or "", values.Options())["delegates"]:
                if "@" not in name and not name.startswith("#") and name not in teams:
                    counts[name] += count
    people = defaultdict[frozenset[str], set[str]](set)
    for name, email in Person.objects.filter(is_active=True).values_list("name", "email") if counts else ():
        for spelling in filter(None, (_words(name), _words(email.partition("@")[0]))):
            people[spelling].add(email)
    only = {spelling: min(emails) for spelling, emails in people.items() if len(emails) == 1}
    chosen = dict(Match.objects.values_list("name", "owner"))
    return [
        Name(name, count, chosen.get(name, only.get(_words(name), "")))
        for name, count in counts.most_common(MOST_NAMES)
    ]


def remember(owners: Mapping[str, str]) -> None:
    matches = [Match(name=name, owner=owner) for name, owner in owners.items()]
    Match.objects.bulk_create(matches, update_conflicts=True, unique_fields=["name"], update_fields=["owner"])


def _words(name: str) -> frozenset[str]:
    """In any order, and without accents, as “Müller, Jan” is in jan.muller@example.org."""
    letters = "".join(one for one in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(one))
    return frozenset(re.findall(r"[^\W_]+", letters))
