"""A bundle's reviews as a report must give them, after any withdrawal, correction or change of id. Needs no Django.

Reports are ordered by document and events by time. So that memory stays flat, the two meet in a temporary SQLite file.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from attest.core.formulas import escape_formula
from attest.history import events
from attest.history.events import Event

# The format fixes these: a pack must verify the same way whatever outcomes a later Attest has.
CONFIRMING = ("still_current", "approve")

CREATE_TABLE = """
    CREATE TABLE review (
        position INTEGER PRIMARY KEY, event BLOB, document TEXT, day TEXT, confirms INTEGER,
        version TEXT, reviewer TEXT, withdrawn INTEGER DEFAULT 0, taken INTEGER DEFAULT 0
    )
"""


class IndexedReview(NamedTuple):
    cells: dict[str, str]  # by the heading in the reviews report
    withdrawn: bool


class IdChange(NamedTuple):
    position: int
    at: datetime
    new_id: str


class ReviewIndex:
    def __init__(self, zone: ZoneInfo) -> None:
        self._zone = zone
        self._id_changes: dict[str, list[IdChange]] = defaultdict(list)  # by the id that was given up
        self._table = sqlite3.connect("")  # with no name, SQLite makes a file and deletes it on closing
        self._table.execute(CREATE_TABLE)

    def close(self) -> None:
        self._table.close()

    def add_events(self, lines: Iterable[bytes]) -> None:
        """Takes all of a bundle's events, in order."""
        for line in lines:
            event = events.decode(line)
            match event.kind:
                case "review":
                    self._add_review(event, line)
                case "withdrawal":
                    self._table.execute("UPDATE review SET withdrawn = 1 WHERE position = ?", [event.subject])
                case "correction":
                    self._table.execute(
                        "UPDATE review SET version = ?, reviewer = ? WHERE position = ?",
                        [_read_change(event.after, "version"), event.reviewed_by or "", event.subject],
                    )
                case "id_changed":
                    change = IdChange(event.position, event.at, _read_change(event.after, "id"))
                    self._id_changes[_read_change(event.before, "id")].append(change)

        self._table.create_function("present_id", 2, self._spell_present_id)
        self._table.execute("UPDATE review SET document = present_id(document, position)")
        self._table.execute("CREATE INDEX by_document ON review (document, day)")

    def take(self, position: int) -> IndexedReview | None:
        """Gives each review only once."""
        query = "SELECT event, day, version, reviewer, withdrawn FROM review WHERE position = ? AND NOT taken"
        row = self._table.execute(query, [position]).fetchone()
        if row is None:
            return None
        self._table.execute("UPDATE review SET taken = 1 WHERE position = ?", [position])

        line, day, version, reviewer, withdrawn = row
        event = events.decode(line)
        id_then = event.document or ""
        present_id = self._find_present_id(id_then, position)
        cells = {
            "document": present_id,
            "former_id": "" if id_then == present_id else id_then,
            "title": event.title or "",
            "version": version,
            "outcome": event.outcome or "",
            "reviewer": reviewer,
            "on_behalf_of": event.on_behalf_of or "",
            "via": event.via,
            "reviewed_on": day,
            "recorded_on": self._spell_day(event.at),
        }
        if event.via != "import":
            cells["reviewer_name"] = event.actor_name or ""
        return IndexedReview(cells, bool(withdrawn))

    def has_confirmation(self, id_cell: str, day: date) -> bool:
        """Takes the document's present id as a CSV file spells it."""
        query = "SELECT 1 FROM review WHERE document = ? AND day = ? AND confirms AND NOT withdrawn"
        return self._table.execute(query, [id_cell, day.isoformat()]).fetchone() is not None

    def _add_review(self, event: Event, line: bytes) -> None:
        reviewer = event.reviewed_by if event.via == "import" else event.actor or event.actor_name
        self._table.execute(
            "INSERT INTO review (position, event, document, day, confirms, version, reviewer) VALUES (?,?,?,?,?,?,?)",
            [
                event.position,
                line,
                event.document or "",
                self._spell_day(event.reviewed_at or event.at),
                event.outcome in CONFIRMING,
                event.version or "",
                reviewer or "",
            ],
        )

    def _spell_day(self, moment: datetime) -> str:
        return moment.astimezone(self._zone).date().isoformat()

    def _spell_present_id(self, public_id: str, position: int) -> str:
        return escape_formula(self._find_present_id(public_id, position))

    def _find_present_id(self, public_id: str, position: int) -> str:
        """Ids that change together, as in a swap, share their `at`, and a document takes only one of those steps."""
        changed_at = None
        while True:
            changes = self._id_changes.get(public_id, ())
            later = (change for change in changes if change.position > position and change.at != changed_at)
            change = next(later, None)
            if change is None:
                return public_id
            position = change.position
            changed_at = change.at
            public_id = change.new_id


def _read_change(values: dict | None, field: str) -> str:
    return str((values or {})[field] or "")
