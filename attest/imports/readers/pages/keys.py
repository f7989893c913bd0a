"""A page's keys, and which of them gives which field."""

from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from attest.core.errors import Refused
from attest.imports.readers.cells import Cell, format_cell
from attest.imports.readers.config import NAMES_CACHED, Config, normalize_name
from attest.imports.readers.dates import AmbiguousDate, parse_date
from attest.imports.records import Problem
from scoring import intervals

# The keys that may give each field. The first that a page has wins. Case and separators make no difference.
KEY_NAMES = {
    "title": ["title", "name"],
    "document_id": ["document_id"],
    "space": ["space"],
    "template": ["template", "layout"],
    "doc_class": ["doc_class"],
    "family": ["family"],
    "version_state": ["version_state"],
    "updated_at": ["updated_at", "lastmod", "last_modified_at", "last_updated", "last_modified", "revdate"],
    "owner": ["owner", "owners", "owner_slack", "ms.author", "document_owner", "policy_owner"],
    "approval_state": ["approval_state", "status", "document_status"],
    "draft": ["draft"],
    "reviewed_at": [
        *("reviewed_at", "last_reviewed_on", "last_review_date", "last_reviewed", "reviewed_on", "reviewed"),
        *("ms.date", "last_reviewed_at", "last_reviewed_date", "last_review", "date_reviewed", "reviewed_date"),
        *("last_verified", "last_verified_on", "last_verified_at"),
    ],
    "reviewed_by": ["reviewed_by", "last_reviewed_by"],
    "review_interval": [
        *("review_interval", "review_in", "expiration_in_days", "ms.update_cycle", "review_cycle"),
        *("review_frequency", "review_cadence", "review_every"),
    ],
    "next_review_on": [
        *("next_review_on", "next_review_date", "next_review", "next_review_due", "review_due", "review_due_date"),
        "stale_after",
    ],
    "superseded_by": ["superseded_by", "replaced_by", "superceded_by"],
    "replaces": ["replaces", "supersedes", "supercedes"],
}
SPELLINGS = {field: list(map(normalize_name, names)) for field, names in KEY_NAMES.items()}
FIELDS_BY_NAME = {name: field for field, names in SPELLINGS.items() for name in names}
RANKS = {name: rank for rank, name in enumerate(FIELDS_BY_NAME, start=1)}
# The last review on some sites, and the next on others.
AMBIGUOUS_NAMES = {"reviewdate", "review"}
PAGE_FIELDS = {*KEY_NAMES, "delegates"}
# These name other pages.
REFERENCE_FIELDS = ("superseded_by", "replaces")


class Key(Struct, frozen=True):
    """Outside front matter, a key is in the page's markup, as an attribute or a comment is, or in its visible text."""

    name: str
    value: Cell
    line: int
    place: Literal["front_matter", "markup", "text"] = "front_matter"
    is_doubtful: bool = False  # it may not be about the page, so it is read only if `attest.toml` names it

    def problem(self, path: str, message: str) -> Problem:
        return Problem(message, path, self.line, self.name, format_cell(self.value)[:200])


@lru_cache(NAMES_CACHED)
def normalize_key_name(name: str) -> str:
    """Antora and Jekyll put `page-` before an AsciiDoc attribute's name."""
    return normalize_name(name.removeprefix("page-"))


def find_mapped_field(name: str, config: Config) -> str | None:
    return config.find_field(name) or config.keys.get(normalize_key_name(name))


def find_field(name: str, config: Config) -> str | None:
    """A field, `IGNORE`, or None for a name that means nothing to Attest."""
    return find_mapped_field(name, config) or FIELDS_BY_NAME.get(normalize_key_name(name))


def assign_keys_to_fields(keys: Iterable[Key], config: Config) -> dict[str, Key]:
    """Front matter wins over the body, and then a key that `attest.toml` names wins over the usual ones."""
    chosen: dict[str, Key] = {}
    ranks: dict[str, tuple[bool, int]] = {}
    for key in keys:
        mapped_field = find_mapped_field(key.name, config) if config.keys else None
        field = mapped_field or _find_usual_field(key)
        if field is None or field not in PAGE_FIELDS:
            continue

        if field == "next_review_on" and normalize_key_name(key.name) == "staleafter" and _is_interval(key):
            field = "review_interval"
        if mapped_field in ("reviewed_at", "updated_at"):
            key = _choose_latest_date(key)
        if mapped_field == "owner" and normalize_key_name(key.name) in ("author", "authors"):
            key = _split_authors(key)

        rank = (key.place != "front_matter", 0 if mapped_field else RANKS[normalize_key_name(key.name)])
        if field not in chosen or rank < ranks[field]:
            chosen[field] = key
            ranks[field] = rank
    return chosen


def _find_usual_field(key: Key) -> str | None:
    name = normalize_key_name(key.name)
    if key.is_doubtful or (name == "name" and (key.place != "front_matter" or not isinstance(key.value, str))):
        return None
    return FIELDS_BY_NAME.get(name)


def _is_interval(key: Key) -> bool:
    try:
        intervals.parse_interval(format_cell(key.value))
    except Refused:
        return False
    return True


def _split_authors(key: Key) -> Key:
    """Commas part the authors in “Ada Lovelace, Tom Lee”, but not in “Lovelace, Ada”."""
    if not isinstance(key.value, str):
        return key
    names = tuple(name.strip() for name in key.value.strip(", ").split(","))
    return replace(key, value=names) if len(names) > 1 and all(" " in name for name in names) else key


def _choose_latest_date(key: Key) -> Key:
    """A key may hold a list of revisions, each with a date and a comment."""
    if isinstance(key.value, str):
        return key

    texts_by_date: dict[datetime, str] = {}
    for text in key.value:
        try:
            texts_by_date[parse_date(text, UTC)] = text
        except AmbiguousDate:
            return key
        except Refused:
            continue
    return replace(key, value=texts_by_date[max(texts_by_date)]) if texts_by_date else key
