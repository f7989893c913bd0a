"""Turns what was typed in a cell or a front-matter key into a record's values."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from msgspec import Struct, field

from attest.accounts.names import ADDRESS, owner_name
from attest.core.errors import Refused
from attest.imports.readers import dates
from scoring import intervals
from scoring.facts import UNKNOWN_CLASS
from scoring.rules import check_class_names, class_name

Cell = str | tuple[str, ...]

DATES = ("updated_at", "reviewed_at", "next_review_on")
BLANKS = {"-", "--", "–", "—", "?", "n/a", "none", "null", "tbd", "tbc", "unassigned"}
STATES = {
    "approved": "approved, accepted, final, active, published, current, live, adopted, effective, in force, released, "
    "implemented, valid, living, due soon, lapsed, overdue, needs changes",
    "draft": "draft, proposed, proposal, in progress, wip, in review, under review, review, pending, last call, "
    "pending approval, awaiting approval",
    "retired": "retired, deprecated, superseded, superceded, replaced, obsolete, archived, withdrawn, rejected",
    None: "untracked, never reviewed",
}
VERSION_STATES = {"current": "current, latest", "superseded": "superseded, previous, old"}
OUTCOMES = {
    "still_current": "still current, current, reviewed, no change, no changes, ok, confirmed, updated",
    "needs_changes": "needs changes, changes needed, changes required, needs update, out of date, outdated",
    "approve": "approve, approved",
    "retire": "retire, retired, withdrawn, archived",
    "return_to_draft": "return to draft, draft",
}
SUPERSEDED_BY = re.compile(r"(?:super[sc]eded|replaced)[ _-]by:?\s+(\S.*)", re.IGNORECASE | re.DOTALL)
LINK = re.compile(r"\]\(<?([^()<>]+)>?\)")


class Options(Struct, frozen=True, kw_only=True):
    """`owners` gives the owner to put in place of a name, both in their plain spelling."""

    zone: tzinfo = UTC
    date_order: dates.Order | None = None
    default_owner: str = ""
    owners: Mapping[str, str] = {}
    now: datetime = field(default_factory=lambda: datetime.now(UTC))

    def order_of(self, name: str, column: Iterable[Cell | None]) -> dates.Order | None:
        if name.lower() == "ms.date":
            return "mdy"
        return self.date_order or dates.order_of((cell for cell in column if isinstance(cell, str)), self.zone)


def read(name: str, cell: Cell, options: Options, order: dates.Order | None = None) -> dict[str, Any]:
    """The values that a cell which is not empty gives. An owner may bring delegates, and a state its successors."""
    if name in ("aliases", "superseded_by", "replaces"):
        return {name: _keys(cell)}
    if name == "owner":
        owner, *delegates = _owners(cell, options) or ("",)
        return {"owner": owner, "delegates": tuple(delegates)}
    if name == "delegates":
        return {name: _owners(cell, options)}
    if not isinstance(cell, str):
        raise Refused("One value is needed here, not several.")
    if name == "approval_state":
        return _state(cell.strip("{} "))
    return {name: _date(name, cell, options, order) if name in DATES else _single(name, cell)}


def completed(values: dict[str, Any], options: Options) -> dict[str, Any]:
    """Puts an interval in place of `next_review_on`; or, where there was no review yet, a request for the first."""
    if not (due := values.pop("next_review_on", None)):
        return values
    due = due.astimezone(options.zone).date()
    if not values.get("reviewed_at"):
        values["first_review_on"] = due
    elif not values.get("review_interval"):
        reviewed = values["reviewed_at"].astimezone(options.zone).date()
        if not 0 < (due - reviewed).days <= 36_500:
            raise Refused("The next review must come after the last one, and within 100 years.")
        months = intervals.interval(f"{(due.year - reviewed.year) * 12 + due.month - reviewed.month or 1} months")
        exact = intervals.after(reviewed, months) == due
        values["review_interval"] = months if exact else intervals.interval(str((due - reviewed).days))
    return values


def bearing_on(name: str) -> tuple[str, ...]:
    """The fields of which a record says nothing when this one cannot be read."""
    return {"owner": ("owner", "delegates"), "next_review_on": ("review_interval",)}.get(name, (name,))


def cell_of(value: object) -> Cell:
    """A value from JSON, YAML or TOML. An object stands for its `email`, or else for all its values."""
    if not isinstance(value, list | dict):
        return "" if value is None else str(value).strip()
    parts = []
    for item in value if isinstance(value, list) else [value]:
        if not isinstance(item, dict):
            parts.append(item)
        elif item.get("email"):
            parts.append(item["email"])
        else:
            parts += item.values()
    return tuple(str(part) for part in parts if part not in (None, "") and not isinstance(part, list | dict)) or ""


def shown(cell: Cell) -> str:
    return cell if isinstance(cell, str) else ", ".join(cell)


def word(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).lower()))


def _single(name: str, text: str) -> object:
    if name in ("id", "version"):
        return text
    if name in ("url", "doc_class") and text.lower() in BLANKS:
        return ""
    if name == "version_state":
        return _choice(text, VERSION_STATES)
    if name == "outcome":
        return _choice(text, OUTCOMES)
    if name == "review_interval":
        return _interval(text)
    text = unicodedata.normalize("NFC", text)
    return _class(text) if name == "doc_class" else text


def _interval(text: str) -> str:
    try:
        return intervals.interval(text.rstrip("."))
    except Refused:
        raise Refused("This is not an interval from 1 day to 100 years, such as “6 months” or “never”.") from None


def _class(text: str) -> str:
    name = class_name(text)
    try:
        check_class_names([name])
    except ValueError:
        raise Refused("A class name has 1 to 100 printable characters.") from None
    return "" if name == UNKNOWN_CLASS else name


def _date(name: str, text: str, options: Options, order: dates.Order | None) -> datetime:
    moment = dates.read(text, options.zone, order)
    if name == "reviewed_at" and moment > options.now + timedelta(days=1):
        raise Refused("A review cannot lie in the future.")
    if name == "next_review_on" and moment.year > 9000:
        raise Refused("The next review must come within 100 years. For none, give the interval “never”.")
    return moment


def _choice(text: str, meanings: Mapping[Any, str]) -> Any:
    for meaning, words in meanings.items():
        if word(text) in words.split(", "):
            return meaning
    raise Refused(f"This is none of {', '.join(filter(None, meanings))}, nor a known word for one.")


def _state(text: str) -> dict[str, Any]:
    if "|" in text:
        raise Refused("This looks like a template that has not been filled in.")
    if match := SUPERSEDED_BY.match(text):
        return {"approval_state": "retired", "superseded_by": _keys(match[1])}
    return {"approval_state": None if text.lower() in BLANKS else _choice(text, STATES)}


def _keys(cell: Cell) -> tuple[str, ...]:
    if isinstance(cell, str):
        # Within a URL, a comma or a semicolon with no space after it is part of the address.
        separator = "\n" if "\n" in cell else r"[,;|](?:\s|(?=https?://))" if "://" in cell else "[,;|]"
        cell = tuple(LINK.findall(cell) or re.split(separator, cell))
    keys = (key.strip() for part in cell for key in LINK.findall(part) or [part])
    return tuple(dict.fromkeys(key for key in keys if key and key.lower() not in BLANKS))


def _owners(cell: Cell, options: Options) -> tuple[str, ...]:
    if isinstance(cell, str):
        if len(cell) > 4096:
            raise Refused("This is too long to name an owner.")
        addresses = ADDRESS.findall(cell)
        separator = r"[;\n]|[, ](?=[@#]|https?://)" if cell.startswith(("@", "#", "http")) else r"[;\n]"
        cell = tuple(addresses if len(addresses) > 1 else re.split(separator, cell))
    typed = (unicodedata.normalize("NFC", name).strip(", ") for name in cell)
    names = [owner_name(name) for name in typed if name and name.lower() not in BLANKS]
    return tuple(dict.fromkeys(options.owners.get(name, name) for name in names if name))
