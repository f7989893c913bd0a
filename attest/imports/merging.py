"""What a record makes of its document. Reads and writes nothing."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from attest.accounts.names import is_person
from attest.documents.document import Document
from attest.imports.local_decisions import Precedents
from attest.imports.records import Record
from scoring.keys import canonical

NOTHING = Record(id="")
DESCRIPTIVE = ("url", "title", "space", "path", "template", "updated_at", "version")
DECIDED = (
    *("doc_class", "family", "version_state", "owner", "delegates"),
    *("approval_state", "needs_changes", "review_interval", "superseded_by"),
)


class Merge(Struct, frozen=True, gc=False):
    """`said` is what the source says now, `last` what it said before, and `others` what other sources say."""

    old: Document
    said: Record
    last: Record
    others: Sequence[Record]
    precedents: Precedents

    def document(self, four_eyes: Collection[str]) -> tuple[Document, list[str]]:
        """The document but for its review, and the fields in which a decision made in Attest prevailed."""
        old, said, last = self.old, self.said, self.last
        closest = all(said.closeness > other.closeness for other in self.others)
        if said.gone:
            return replace(old, gone=old.gone or closest), []
        changes = {field: getattr(said, field) for field in DESCRIPTIVE + DECIDED if self._is_news(field)}
        kept = [field for field in changes if self._is_settled(field, four_eyes)]
        new = replace(old, **{_stored_as(field): value for field, value in changes.items() if field not in kept})
        back = last.gone or (last is NOTHING and closest)
        new = replace(new, aliases=self._aliases(new.url), owner=self._owner(new.owner), gone=old.gone and not back)
        if old.superseded_by and not new.superseded_by:
            new = replace(new, approval_state=said.approval_state)
        if closest and said.version and not last.version and not old.changed_since_review:
            # Versions are counted in another way from here on, which is no change to the text.
            new = replace(new, reviewed_version="")
        return completed(new, said, old.approval_state), kept

    def review(self) -> datetime | None:
        """The date of the review that the record brings, if it counts."""
        at, ours = self.said.reviewed_at, self.old.reviewed_at
        counts = at and at != self.last.reviewed_at and (not ours or at > ours) and not self.precedents.withdrew(at)
        return at if counts else None

    def _is_news(self, field: str) -> bool:
        value, before = getattr(self.said, field), getattr(self.last, field)
        if value == before or value == (present := getattr(self.old, _stored_as(field))):
            return False
        if value == getattr(NOTHING, field):
            return bool(present == before and all(getattr(other, field) != before for other in self.others))
        closer = (other for other in self.others if other.closeness > self.said.closeness)
        return field not in DESCRIPTIVE or not any(getattr(other, field) for other in closer)

    def _is_settled(self, field: str, four_eyes: Collection[str]) -> bool:
        if field in ("approval_state", "doc_class", "superseded_by") and self.precedents.awaits_approval(four_eyes):
            return True
        # A source that has only now joined cannot have changed its mind since the decision.
        return self.last is NOTHING and _stored_as(field) in self.precedents.decided

    def _owner(self, owner: str) -> str:
        """The source's default, unless the document has an owner from anywhere else."""
        given = any(record.owner for record in (self.said, *self.others)) or "owner" in self.precedents.decided
        return owner if given or owner not in ("", self.last.default_owner) else self.said.default_owner

    def _aliases(self, url: str) -> tuple[str, ...]:
        """A page that has moved keeps its old addresses. One that a table has corrected does not."""
        old, said, last = self.old, self.said, self.last
        moved = said.version and not said.second_hand and said.url != last.url
        withdrawn = set() if moved else {last.url, *last.aliases}
        keys = [key for key in (*old.aliases, old.url) if key not in withdrawn]
        for record in (said, *self.others):
            keys += [record.id, record.url, *record.aliases]
        urls = {old.url, said.url, *(other.url for other in self.others)} - {said.id, *old.aliases}
        spare = {"", old.id, url} | {key for key in urls if canonical(key) == canonical(url)}
        return tuple(dict.fromkeys(key for key in keys if key not in spare))


def first(document_id: str, said: Record, source: str, now: datetime) -> Document:
    """A new document, but for its review."""
    document = Document(
        id=document_id,
        url=said.url,
        aliases=said.aliases if document_id == said.id else (said.id, *said.aliases),
        title=said.title,
        space=said.space,
        path=said.path,
        template=said.template,
        given_class=said.doc_class,
        updated_at=said.updated_at,
        version=said.version,
        family=said.family,
        version_state=said.version_state,
        owner=said.owner or said.default_owner,
        delegates=said.delegates,
        approval_state=said.approval_state,
        needs_changes=said.needs_changes,
        review_interval=said.review_interval,
        superseded_by=said.superseded_by,
        source=source,
        recorded_at=now,
    )
    return completed(document, said, None)


def completed(document: Document, said: Record, former_state: str | None) -> Document:
    """Fills in what follows from the other fields."""
    changes: dict[str, Any] = {}
    if document.superseded_by:
        changes["approval_state"] = "retired"
    elif document.approval_state == "draft" and former_state != "draft":
        changes["submitted_by"] = document.owner if is_person(document.owner) else ""
    elif document.reviewed_at and not document.approval_state:
        changes["approval_state"] = "approved"
    if said.first_review_on and not (document.reviewed_at or document.first_review_on):
        changes["first_review_on"] = said.first_review_on
    if document.reviewed_at and not document.reviewed_version:
        changes["reviewed_version"] = document.version
    return replace(document, **changes) if changes else document


def reviewed(document: Document, at: datetime, precedents: Precedents, needs_changes: bool = False) -> Document:
    """The document after an imported review, which revives nothing and answers no doubt raised since its date."""
    state = document.approval_state or "approved"
    document = replace(document, approval_state=state, reviewed_at=at, reviewed_version=document.version)
    if precedents.anything_since(at):
        return document
    return replace(document, needs_changes=needs_changes, flagged=False, snoozed_until=None)


def _stored_as(field: str) -> str:
    return "given_class" if field == "doc_class" else field
