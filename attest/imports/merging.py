"""What a record makes of its document. Reads and writes nothing.

`Merge.changed_fields` is the rule for whether an import overwrites a field, the owner included.
"""

from collections.abc import Collection, Sequence
from datetime import datetime, time
from operator import attrgetter
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from attest.accounts.names import is_person
from attest.core.clock import clock
from attest.documents.state import DocumentState
from attest.imports.local_decisions import LocalDecisions
from attest.imports.records import UNKNOWN_TEXT, Findings, Record, ReviewedText
from scoring.facts import UNKNOWN_CLASS
from scoring.intervals import add_interval
from scoring.keys import canonical

# Stands for the previous record of a source that has only now joined the document.
NO_RECORD = Record(id="")
# Of several sources, the one with the highest `source_priority` gives these.
DESCRIPTIVE_FIELDS = ("url", "title", "space", "path", "template", "updated_at", "version")
# These follow whoever changed them last: any source, or a person in Attest.
DECIDED_FIELDS = (
    "doc_class",
    "family",
    "version_state",
    "owner",
    "delegates",
    "approval_state",
    "needs_changes",
    "review_interval",
    "superseded_by",
)
# No import changes these in a draft that waits for a second person's approval.
FOUR_EYES_FIELDS = ("approval_state", "doc_class", "superseded_by")

get_schedule = attrgetter("reviewed_at", "review_interval", "due_on")


class MergeResult(NamedTuple):
    state: DocumentState  # but for the record's review
    overruled: list[str]  # the fields in which a decision made in Attest prevailed over the record


class Merge(Struct, frozen=True, gc=False):
    old: DocumentState
    incoming: Record  # what the source says now
    previous: Record  # what it said before
    others: Sequence[Record]  # what the document's other sources say
    local: LocalDecisions
    four_eyes: Collection[str]
    findings: Findings

    def result(self) -> MergeResult:
        old = self.old
        incoming = self.incoming
        has_priority = all(incoming.source_priority > other.source_priority for other in self.others)
        if incoming.gone:
            return MergeResult(replace(old, gone=old.gone or has_priority), [])

        taken, overruled = self.changed_fields()
        new = replace(old, **{_state_field(field): getattr(incoming, field) for field in taken})
        has_returned = self.previous.gone or (self.previous is NO_RECORD and has_priority)
        url = self._url_or_repository_link(new.url)
        new = replace(
            new,
            url=url,
            aliases=self._aliases(url),
            owner=self._owner_or_default(new.owner),
            gone=old.gone and not has_returned,
        )
        if old.superseded_by and not new.superseded_by:
            new = replace(new, approval_state=incoming.approval_state)
        if has_priority and incoming.version and not self.previous.version and not old.changed_since_review:
            # Versions are counted in another way from here on, which is no change to the text.
            new = replace(new, reviewed_version="")
        if old.needs_changes and new.needs_changes and self._edits_words(new):
            new = replace(new, edited_since_request=True)
        return MergeResult(_complete(_without_stale_task(new), incoming, old.approval_state), overruled)

    def changed_fields(self) -> tuple[list[str], list[str]]:
        """The fields in which the record's value replaces the document's, and those in which it is overruled.

        Only a value that the source has changed counts. So an owner chosen in Attest stands for as long as the source
        goes on naming the old one, and gives way when the source names another.
        """
        changed = [field for field in DESCRIPTIVE_FIELDS + DECIDED_FIELDS if self._is_news(field)]
        overruled = [field for field in changed if self._is_overruled(field)]
        taken = [field for field in changed if field not in overruled]
        return taken, overruled

    def review_date(self) -> datetime | None:
        """When the review that the record brings was made, if that is now the document's latest."""
        reviewed_at = self.incoming.reviewed_at
        if reviewed_at is None or reviewed_at == self.previous.reviewed_at:
            return None

        text = self.findings.reviewed_texts.get(reviewed_at, UNKNOWN_TEXT)
        if self.local.withdrew(reviewed_at, text.version):
            return None
        if is_on_a_later_day(reviewed_at, self.old):
            return reviewed_at
        return self._find_second_review_of_the_day(reviewed_at, text)

    def brings_earlier_review(self) -> bool:
        """Whether the record tells of a review before the latest, of a day for which the history has none."""
        reviewed_at = self.incoming.reviewed_at
        if reviewed_at is None or reviewed_at == self.previous.reviewed_at:
            return False
        return not self.local.has_confirmation_on(reviewed_at)

    def _find_second_review_of_the_day(self, reviewed_at: datetime, text: ReviewedText) -> datetime | None:
        """A document may be confirmed, found wanting, and then mended and dated again, all on one day."""
        assert self.old.reviewed_at
        moment = _place_in_day(reviewed_at, text)
        if not self.old.needs_changes or moment <= self.old.reviewed_at or self.local.any_since(moment):
            return None
        is_written_back = text.written_at is not None and text.version in ("", self.old.reviewed_version)
        return None if is_written_back else moment

    def _edits_words(self, new: DocumentState) -> bool:
        """Whether the record brings another text, and not only another count of versions or a reformatting."""
        if not self.previous.version or not self.old.version or new.version in ("", self.old.version):
            return False
        comparison = self.findings.comparisons.get(self.old.version)
        return comparison is None or comparison.change.differs

    def _is_news(self, field: str) -> bool:
        value = getattr(self.incoming, field)
        previous = getattr(self.previous, field)
        if value == previous:
            return False
        present = getattr(self.old, _state_field(field))
        if value == present:
            return False
        if value == getattr(NO_RECORD, field):
            # An empty value takes back only what this source alone gave.
            return bool(present == previous and all(getattr(other, field) != previous for other in self.others))
        if field in DESCRIPTIVE_FIELDS:
            priority = self.incoming.source_priority
            return not any(getattr(other, field) for other in self.others if other.source_priority > priority)
        return True

    def _is_overruled(self, field: str) -> bool:
        if field in FOUR_EYES_FIELDS and self.local.await_approval(self.four_eyes):
            return True
        is_decided = _state_field(field) in self.local.values
        # A source that has only now joined, or only now gives a value, has not changed its mind since the decision.
        if self.previous is NO_RECORD:
            return is_decided
        if field in ("owner", "delegates"):
            return is_decided and not self.previous.owner
        if field == "review_interval":
            return is_decided and not self.previous.review_interval
        if field in ("approval_state", "superseded_by") and not self._gave_a_state():
            return self._keeps_state()
        return False

    def _gave_a_state(self) -> bool:
        return bool(self.previous.approval_state or self.previous.superseded_by)

    def _keeps_state(self) -> bool:
        """Against a source's first word on it. A mere confirmation yields, unless the same file was only read anew."""
        if self.local.decided_state:
            return True
        is_read_anew = self.incoming.is_page and self.previous.checksum in ("", self.incoming.checksum)
        return bool(self.incoming.checksum) and is_read_anew and "approval_state" in self.local.values

    def _owner_or_default(self, owner: str) -> str:
        """The inherited or the default owner applies unless the document has an owner from anywhere else."""
        if any(record.owner for record in (self.incoming, *self.others)) or "owner" in self.local.values:
            return owner
        replaces_default = self.incoming.inherited_owner and any(owner == other.default_owner for other in self.others)
        if replaces_default and not self.incoming.inherits_empty_team:
            return self.incoming.inherited_owner
        if owner in ("", self.previous.fallback_owner):
            return self.incoming.fallback_owner
        return owner

    def _url_or_repository_link(self, url: str) -> str:
        """A page's link on its Git host serves unless the document has a URL from anywhere else."""
        records = (self.incoming, *self.others)
        if url and (url != self.previous.repository_link or any(record.url == url for record in records)):
            return url
        return next((record.repository_link for record in records if record.repository_link), url)

    def _aliases(self, url: str) -> tuple[str, ...]:
        """A page that has moved keeps its old addresses. One that a table has corrected does not."""
        old = self.old
        incoming = self.incoming
        has_moved = incoming.is_page and incoming.url != self.previous.url
        taken_back = set() if has_moved else {self.previous.url, *self.previous.aliases}
        keys = [key for key in (*old.aliases, old.url) if key not in taken_back]
        for record in (incoming, *self.others):
            keys += [record.id, record.url, *record.aliases, record.repository_link]

        # Another spelling of the document's own URL finds it anyway.
        urls = {old.url, incoming.url, *(other.url for other in self.others)} - {incoming.id, *old.aliases}
        needless = {"", old.id, url} | {key for key in urls if canonical(key) == canonical(url)}
        return tuple(dict.fromkeys(key for key in keys if key not in needless))


def new_document(public_id: str, record: Record, source: str, now: datetime) -> DocumentState:
    """The document for a record that joins none, but for the record's review."""
    aliases = record.aliases if public_id == record.id else (record.id, *record.aliases)
    if record.url and record.repository_link not in ("", record.url, *aliases):
        aliases = (*aliases, record.repository_link)

    state = DocumentState(
        id=public_id,
        url=record.url or record.repository_link,
        aliases=aliases,
        title=record.title,
        space=record.space,
        path=record.path,
        template=record.template,
        given_class=record.doc_class,
        doc_class=record.doc_class or UNKNOWN_CLASS,
        updated_at=record.updated_at,
        version=record.version,
        family=record.family,
        version_state=record.version_state,
        owner=record.owner or record.fallback_owner,
        delegates=record.delegates,
        approval_state=record.approval_state,
        needs_changes=record.needs_changes,
        review_interval=record.review_interval,
        superseded_by=record.superseded_by,
        source=source,
        recorded_at=now,
    )
    return _complete(state, record, None)


def is_on_a_later_day(reviewed_at: datetime, state: DocumentState) -> bool:
    """A review of the same day as the document's latest is that review, brought by another source."""
    return state.reviewed_at is None or clock(reviewed_at).today > clock(state.reviewed_at).today


def apply_review(
    state: DocumentState,
    reviewed_at: datetime,
    local: LocalDecisions,
    text: ReviewedText = UNKNOWN_TEXT,
    needs_changes: bool = False,
) -> DocumentState:
    """The document after an imported review, which revives nothing and answers no doubt raised since its date."""
    state = replace(
        state,
        approval_state=state.approval_state or "approved",
        reviewed_at=reviewed_at,
        reviewed_version=text.counted_from or state.version,
        next_due_on=None,
    )
    if local.any_since(_place_in_day(reviewed_at, text)):
        return state
    return _without_stale_task(replace(state, needs_changes=needs_changes, flagged=False, snoozed_until=None))


def apply_due_date(state: DocumentState, incoming: Record, previous: Record, local: LocalDecisions) -> DocumentState:
    """The document with the day that its source gives for the next review. Call it once the review is applied."""
    due_on = incoming.due_on
    former_due_on = previous.due_on or previous.first_review_on
    if state.reviewed_at is None:
        return replace(state, first_due_on=due_on) if due_on and due_on != previous.due_on else state
    if due_on is None:
        return replace(state, next_due_on=None) if former_due_on and state.next_due_on == former_due_on else state

    reviewed_on = clock(state.reviewed_at).today
    is_moved = former_due_on is not None and due_on != former_due_on and incoming.reviewed_at == previous.reviewed_at
    if incoming.reviewed_at:
        is_news = get_schedule(incoming) != get_schedule(previous)
        follows_latest = is_news and clock(incoming.reviewed_at).today == reviewed_on
    else:
        follows_latest = former_due_on is None
    is_overruled = former_due_on is None and "review_interval" in local.values
    if due_on <= reviewed_on or is_overruled or not (is_moved or follows_latest):
        return state

    is_implied = state.review_interval and add_interval(reviewed_on, state.review_interval) == due_on
    return replace(state, next_due_on=None if is_implied else due_on)


def _place_in_day(reviewed_at: datetime, text: ReviewedText) -> datetime:
    """A date has no time of day, but the commit that wrote it has, which orders it among that day's events."""
    if text.written_at is None:
        return reviewed_at
    day = clock(reviewed_at)
    end_of_day = datetime.combine(day.today, time.max, day.zone)
    return max(reviewed_at, min(text.written_at, end_of_day))


def _without_stale_task(state: DocumentState) -> DocumentState:
    if state.needs_changes or not (state.fix_by or state.edited_since_request):
        return state
    return replace(state, fix_by=None, edited_since_request=False)


def _complete(state: DocumentState, record: Record, former_approval_state: str | None) -> DocumentState:
    """Fills in what follows from the other fields."""
    changes: dict[str, Any] = {}
    if state.superseded_by:
        changes["approval_state"] = "retired"
    elif state.approval_state == "draft" and former_approval_state != "draft":
        changes["submitted_by"] = state.owner if is_person(state.owner) else ""
    elif state.reviewed_at and not state.approval_state:
        changes["approval_state"] = "approved"
    if record.first_review_on and not (state.reviewed_at or state.first_review_on):
        changes["first_review_on"] = record.first_review_on
    if state.reviewed_at and not state.reviewed_version:
        changes["reviewed_version"] = state.version
    return replace(state, **changes) if changes else state


def _state_field(record_field: str) -> str:
    return "given_class" if record_field == "doc_class" else record_field
