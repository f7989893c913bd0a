"""The versions of a Confluence page, and the names that Attest records for them.

A version's name is its number. But deleting a version renumbers the later ones, and a number then stands for another
text. So once a page has been renumbered, the names of its versions also say when they were made.
"""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Self

from msgspec import Struct

NAME = re.compile(r"(?P<number>[0-9]{1,9})(?: \((?P<made_at>[0-9-]{10}T[0-9:]{8}Z)\))?")
# Some of the databases that Confluence runs on keep only whole seconds.
PRECISION = timedelta(seconds=1)


class PageVersion(Struct, frozen=True, kw_only=True):
    number: int
    made_at: datetime
    author_id: str = ""
    message: str = ""


class VersionName(Struct, frozen=True):
    number: int
    made_at: datetime | None = None

    @classmethod
    def parse(cls, name: str) -> Self | None:
        """None for a name that is not one of Confluence's, such as a table may give."""
        match = NAME.fullmatch(name)
        if match is None:
            return None
        try:
            made_at = datetime.fromisoformat(match["made_at"]) if match["made_at"] else None
        except ValueError:
            return None
        return cls(int(match["number"]), made_at)

    def __str__(self) -> str:
        if self.made_at is None:
            return str(self.number)
        return f"{self.number} ({self.made_at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ})"

    def fits(self, version: PageVersion) -> bool:
        if self.made_at is None:
            return version.number == self.number
        # Renumbering only ever lowers a number.
        return version.number <= self.number and abs(version.made_at - self.made_at) < PRECISION

    def find_in(self, versions: Sequence[PageVersion]) -> PageVersion | None:
        return next((version for version in reversed(versions) if self.fits(version)), None)
