"""Whether Attest may keep and show the passages that have changed in a source's pages."""

from attest.accounts.models import Person, Role
from attest.documents import passages
from attest.documents.changes import ChangeDetails
from attest.documents.models import Document
from attest.documents.state import DocumentState
from attest.history.events import Actor
from attest.history.log import Write, writing
from attest.imports.local_decisions import LocalDecisions
from attest.imports.models import Source
from attest.imports.records import Record
from attest.imports.summary import Summary


def set_show_changes(source_name: str, allowed: bool, *, actor: Actor) -> None:
    with writing(actor) as write:
        save_show_changes(write, source_name, allowed)


def save_show_changes(write: Write, source_name: str, allowed: bool) -> None:
    """Passages come with the source's next import. When the permission ends, they are deleted at once."""
    is_changed = Source.objects.filter(name=source_name).exclude(show_changes=allowed).update(show_changes=allowed)
    if not is_changed:
        return

    if not allowed:
        passages.forget(Document.objects.filter(source_records__source__name=source_name))
    before = {"show_changes": not allowed}
    write.record("source_changed", subject=source_name, before=before, after={"show_changes": allowed})


class PassageCollector:
    """Collects the passages that one of an import's writes brings, and stores those that it may."""

    def __init__(self, summary: Summary) -> None:
        self.summary = summary
        self.details: dict[str, ChangeDetails] = {}  # by public id

    def add(self, state: DocumentState, record: Record, details: ChangeDetails, local: LocalDecisions) -> None:
        if state.retired:
            details = ChangeDetails()
        elif self._may_be_claimed(state, record, local):
            details = ChangeDetails()
            self.summary.notes.append(
                f"No passages of {record.id!r} are shown, as a member gave its document the key that it joined by, "
                "and the source does not name that document's owner."
            )
        self.details[state.id] = details

    def save(self) -> None:
        # The permission may have ended while the source was being read.
        if self.details and Source.objects.filter(name=self.summary.source, show_changes=True).exists():
            passages.save(self.details)

    def _may_be_claimed(self, state: DocumentState, record: Record, local: LocalDecisions) -> bool:
        """Anyone can add a document with the URL of a page that they may not read, and so come to own that page."""
        if state.source == self.summary.source:
            return False
        if state.owner and state.owner == (record.owner or record.fallback_owner):
            return False
        people = local.list_who_gave_keys()
        return bool(people) and Person.objects.filter(email__in=people, role=Role.ADMIN).count() < len(people)
