"""What a report covers: the filters as given, and what they mean in the register and the log."""

from datetime import date, datetime, timedelta
from typing import Annotated

import msgspec
from msgspec import Meta
from msgspec.structs import fields

from attest.accounts.names import owner_name
from attest.accounts.ownership import people_behind
from attest.core.clock import clock
from attest.core.errors import Refused
from attest.core.template_tags import words
from attest.documents.limits import check_text
from attest.documents.lookup import find_document
from attest.documents.state import DocumentState
from attest.history.log import head
from attest.history.models import LogEntry, LogEntryQuerySet
from scoring.rules import class_name

DAYS = ("from", "to", "as_of")
HELP = {
    "from": "The first day.",
    "to": "The last day, included.",
    "as_of": "As it stood at the end of this day.",
    "document": "An id, URL or alias.",
    "owner": "An address or a team's name.",
    "team": "Owned by this team or by one of its present members.",
    "doc_class": "Such as policy or runbook.",
}


class Filters(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename={"from_": "from"}):
    from_: Annotated[date | None, Meta(description=HELP["from"])] = None
    to: Annotated[date | None, Meta(description=HELP["to"])] = None
    document: Annotated[str, Meta(description=HELP["document"])] = ""
    owner: Annotated[str, Meta(description=HELP["owner"])] = ""
    team: Annotated[str, Meta(description=HELP["team"])] = ""
    doc_class: Annotated[str, Meta(description=HELP["doc_class"])] = ""


class Selection:
    """Fixed to one revision and one length of the log, so that writes made while a report streams are not in it."""

    def __init__(self, filters: Filters, as_of: date | None = None) -> None:
        named = {"as_of": as_of} | {one.encode_name: getattr(filters, one.name) for one in fields(Filters)}
        self.given = {name: _checked(value, name) for name, value in named.items() if value}
        self.first_day, self.last_day, self.as_of = filters.from_, filters.to, as_of
        if self.first_day and self.last_day and self.first_day > self.last_day:
            raise Refused("The period ends before it begins.", "to")
        found = find_document(filters.document)
        self.document = found.public_id if found else filters.document
        self.doc_class = class_name(filters.doc_class)
        self.owners = _owners(owner_name(filters.owner), owner_name(filters.team))
        self.head, self.clock = head(), clock()

    def covers(self, document: DocumentState) -> bool:
        return self.doc_class in ("", document.doc_class) and (self.owners is None or document.owner in self.owners)

    def overlaps(self, first: date, last: date) -> bool:
        return (self.first_day or first) <= last and first <= (self.last_day or last)

    def day(self, moment: datetime) -> date:
        return self.clock.local(moment).date()

    def leaves(self) -> LogEntryQuerySet:
        """The events about the chosen documents, of any time."""
        wanted = {"document": self.document, "doc_class": self.doc_class}
        leaves = LogEntry.objects.filter(
            position__lt=self.head.length, **{key: one for key, one in wanted.items() if one}
        )
        return leaves if self.owners is None else leaves.filter(owner__in=self.owners)

    def history(self) -> LogEntryQuerySet:
        leaves = self.leaves().filter(at__gte=clock(self.first_day).now) if self.first_day else self.leaves()
        return leaves.filter(at__lt=end_of(self.last_day)) if self.last_day else leaves


def label(name: str) -> str:
    return words(name.removeprefix("doc_"))


def end_of(day: date) -> datetime:
    return clock(day + timedelta(1)).now


def _checked(value: date | str, name: str) -> str:
    if isinstance(value, date) and not 1900 <= value.year < 9000:
        raise Refused(f"{name} must lie between the years 1900 and 8999.", name)
    return check_text(str(value), name)


def _owners(owner: str, team: str) -> set[str] | None:
    if not team:
        return {owner} if owner else None
    names = {team} | people_behind(team)
    return names & {owner} if owner else names
