"""What a source hands to an import. Needs no Django."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime

from msgspec import Struct

from attest.documents.changes import Change, ChangeDetails
from attest.documents.outcomes import Outcome
from scoring.facts import ApprovalState, VersionState


class Record(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """What a source says of one document. Owners, classes and intervals are in their plain spelling.

    An empty field takes back what this source gave before, unless it is named in `silent`.
    """

    id: str
    url: str = ""
    aliases: tuple[str, ...] = ()
    repository_link: str = ""  # to the file on its Git host: an alias, or the URL of a document that has no other
    title: str = ""
    space: str = ""
    path: str = ""
    template: str = ""
    doc_class: str = ""
    updated_at: datetime | None = None
    version: str = ""
    second_hand: bool = False  # the version was written down by someone, not read from the text's own home
    family: str = ""
    version_state: VersionState = "current"
    owner: str = ""
    delegates: tuple[str, ...] = ()
    default_owner: str = ""  # yields to an owner from anywhere else
    inherited_owner: str = ""  # from `docfx.json` or `CODEOWNERS`; yields to any but the default owner
    inherits_empty_team: bool = False  # which yields to that too
    approval_state: ApprovalState | None = None
    needs_changes: bool = False
    reviewed_at: datetime | None = None
    reviewed_by: str = ""
    review_interval: str = ""
    first_review_on: date | None = None  # asks for a first review, unless there has been one, or one is asked for
    due_on: date | None = None  # of the next review, or of the first
    superseded_by: tuple[str, ...] = ()
    document_id: str = ""  # by which a table may name a page; it is among the aliases too
    checksum: str = ""  # of a page's whole file, which tells an edit from a new way of reading it
    fingerprint: str = ""  # of the words, where no history may have them later
    history_stamp: str = ""  # while it stays the same, the history gives the same `updated_at`
    gone: bool = False  # it has left the source; nothing else is read

    joins: str = ""  # the id of a document that the import has found to be the same, by a path
    replaces: tuple[str, ...] = ()  # ids of records in the same listing
    former_ids: tuple[str, ...] = ()  # before it was renamed, the latest first
    silent: tuple[str, ...] = ()  # fields with no column, or with a value that could not be read
    file: str = ""
    line: int = 0

    @property
    def source_priority(self) -> int:
        """How close the source is to the text. The closest of a document's sources describes it."""
        if not self.version:
            return 0
        return 1 if self.second_hand else 2

    @property
    def is_page(self) -> bool:
        """Whether it was read from the text's own home, and not from a table."""
        return bool(self.version) and not self.second_hand

    @property
    def fallback_owner(self) -> str:
        if self.inherits_empty_team:
            return self.default_owner or self.inherited_owner
        return self.inherited_owner or self.default_owner

    @property
    def approved(self) -> bool:
        return self.approval_state == "approved" or bool(self.reviewed_at and not self.approval_state)

    def problem(self, field: str, value: str, message: str) -> "Problem":
        return Problem(message, self.file, self.line, field, value)


# The fields between `id` and `gone`.
VALUE_FIELDS = Record.__struct_fields__[1 : Record.__struct_fields__.index("gone")]


class Problem(Struct, frozen=True):
    message: str
    file: str = ""
    line: int = 0
    field: str = ""
    value: str = ""

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        about = f"{self.field} {self.value[:120]!r}" if self.value else self.field
        return ": ".join(part for part in (place, about, self.message) if part)


class ReviewedText(Struct, frozen=True, kw_only=True, gc=False):
    """What a source's history says of a review that has only a date."""

    version: str = ""  # empty if it cannot be known
    counted_from: str = ""  # the version that edits are counted from; if empty, the one first seen
    reviewer: str = ""
    written_at: datetime | None = None  # when the date was written into the page, if that is where it comes from
    bulk: bool = False


UNKNOWN_TEXT = ReviewedText()


class Comparison(Struct, frozen=True):
    change: Change
    details: ChangeDetails | None = None


class Findings(Struct, frozen=True):
    """What a source's history adds to one of its records."""

    reviewed_texts: dict[datetime, ReviewedText] = {}  # by when the review was made
    comparisons: dict[str, Comparison] = {}  # with the present version, by the earlier one


NO_FINDINGS = Findings()


class Listing(Struct, frozen=True):
    """If it is `complete` and not empty, whatever the source gave before and does not list now has left."""

    records: Sequence[Record]
    problems: Sequence[Problem] = ()
    notes: Sequence[str] = ()
    complete: bool = False
    findings: Mapping[str, Findings] = {}  # by record id
    # Where a page has moved and another has its id now: the moved page's present id, by that former one.
    displaced: Mapping[str, str] = {}
    is_table: bool = False
    # Dates that may be the last review or the next. `notes` names them, and `attest check` fails for them.
    unsettled: Sequence[Problem] = ()


class PastReview(Struct, frozen=True, kw_only=True, gc=False):
    id: str  # any of the document's keys
    reviewed_at: datetime
    outcome: Outcome = "still_current"
    reviewed_by: str = ""
    comment: str = ""
    file: str = ""
    line: int = 0


class ReviewListing(Struct, frozen=True):
    reviews: Sequence[PastReview]
    problems: Sequence[Problem] = ()
    notes: Sequence[str] = ()
