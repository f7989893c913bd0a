"""Merges a few thousand records into the register, in one write."""

from collections.abc import Container, Sequence
from datetime import datetime
from itertools import count

from msgspec.structs import replace

from attest.core import bulk
from attest.core.errors import Refused
from attest.documents import policies, register, reviews
from attest.documents.document import Document, as_seen, differences
from attest.documents.models import Link
from attest.history.log import Write
from attest.imports import local_decisions, merging, source_records
from attest.imports.records import Record, Summary
from scoring.keys import canonical

DECISIONS = ("owner", "delegates", "approval_state", "review_interval", "superseded_by", "first_review_on", "gone")


class Batch:
    """Making one works out the changes and counts them in the summary; `save` stores them."""

    def __init__(
        self, write: Write, claimed: Sequence[tuple[Record, str]], summary: Summary, listed: Container[str], alone: bool
    ) -> None:
        """Each record comes with its claim. `listed` holds all of the run's ids; `alone` is `source_records.are_all`."""
        records = [record for record, _ in claimed]
        self.write, self.summary, self.source, self.policy = write, summary, summary.source, policies.current()
        self.known = source_records.load(
            self.source, [key for record in records for key in (record.id, *record.former_ids)]
        )
        self.candidates = source_records.candidates([one for one in records if one.id not in self.known], listed, alone)
        ids = [one for found in self.candidates.values() for one in found] + [one for one, _ in self.known.values()]
        self.stored = register.load(ids)
        self.claims_on, self.precedents = source_records.on(self.stored.values()), local_decisions.load(self.stored)
        # Only a document that is some other's successor must outlast its departure, or can close a cycle.
        asked = bulk.among([*self.stored, *(record.id for record in records if record.superseded_by)])
        self.successors = set(
            Link.objects.filter(kind=Link.Kind.SUCCESSOR, value__in=asked).values_list("value", flat=True)
        )
        self.documents: dict[str, Document] = {}
        self.claims: list[tuple[str, str, str]] = []
        self.dropped: list[str] = []
        self.forgotten: list[Document] = []
        for record, text in claimed:
            self._take(record, text)
        self._report_shared_aliases(records)

    def save(self) -> None:
        register.save(self.write, self.documents.values(), self.stored)
        register.forget(self.write, self.forgotten)
        source_records.store(self.source, self.claims, self.dropped)

    def _take(self, record: Record, text: str) -> None:
        claimed = record.id if record.id in self.known else None
        if record.former_ids and not claimed:
            claimed = next((one for one in record.former_ids if one in self.known), None)
        if claimed:
            document_id, last = self.known.pop(claimed)
            self.dropped.append(claimed)
            self._update(self.stored[document_id], record, source_records.decode(last))
        elif record.gone:
            self.summary.unchanged += 1
        elif record.id in self.candidates and (joined := self._joined(record)):
            self._update(joined, record, merging.NOTHING)
        else:
            self._add(record, text)

    def _add(self, record: Record, text: str) -> None:
        document_id = self._free_id(record) if record.id in self.stored else record.id
        if record.superseded_by:
            text = source_records.text(record := self._without_cycle(document_id, record, merging.NOTHING))
        new = merging.first(document_id, record, self.source, self.write.now)
        # Most of a wiki is untracked, and nobody has decided anything about it.
        if record.owner or record.reviewed_at or new.tracked:
            new = self._logged(Document(id=document_id), new, record, record.reviewed_at)
        self.documents[document_id] = new
        self.claims.append((record.id, document_id, text))
        self.summary.count("added", None, new)

    def _joined(self, record: Record) -> Document | None:
        """Two records of one source are two documents."""
        for one in self.candidates[record.id]:
            if one not in self.documents and all(source != self.source for source, _ in self.claims_on[one]):
                return self.stored[one]
        return None

    def _free_id(self, record: Record) -> str:
        free = next(one for number in count(2) if not register.load([one := f"{record.id}~{number}"]))
        message = f"Another of the source's documents has kept this id, so this one is {free!r}."
        self.summary.problems.append(record.problem("id", record.id, message))
        return free

    def _update(self, old: Document, record: Record, last: Record) -> None:
        said = self._without_cycle(old.id, source_records.filled(record, last), last)
        others = [source_records.decode(text) for source, text in self.claims_on[old.id] if source != self.source]
        past = self.precedents.get(old.id, local_decisions.NONE)
        if said.gone and not (old.tracked or others or past.tracked or old.id in self.successors):
            self.forgotten.append(old)
            self.summary.count("forgotten", old, old)
            return
        step = merging.Merge(old, said, last, [other for other in others if not other.gone], past)
        new, kept = step.document(self.policy.review.four_eyes)
        if kept:
            self.summary.notes.append(f"{said.id!r} keeps what was decided in Attest: {', '.join(kept)}.")
        self.documents[old.id] = new = self._logged(old, new, said, step.review())
        self.claims.append((said.id, old.id, source_records.text(said)))
        self.summary.count("unchanged" if new == old else "gone" if said.gone else "updated", old, new)

    def _without_cycle(self, document_id: str, said: Record, last: Record) -> Record:
        self.successors.update(said.superseded_by)
        if said.superseded_by != last.superseded_by and document_id in self.successors:
            try:
                register.check_no_cycle(document_id, said.superseded_by, self.documents)
            except Refused as error:
                self.summary.problems.append(said.problem("superseded_by", ", ".join(said.superseded_by), str(error)))
                return replace(said, superseded_by=last.superseded_by)
        return said

    def _logged(self, old: Document, new: Document, said: Record, reviewed_at: datetime | None) -> Document:
        """Logs the decisions and the review that the record brings, and returns the document with that review."""
        new = register.derived(new, self.policy)
        if said.owner or reviewed_at or new.tracked or old.tracked:
            changes = differences(old, new, DECISIONS)
            if changes["after"]:
                self.write.record("edited", subject=self.source, **as_seen(new), **changes)
        if not reviewed_at:
            return new
        self.summary.reviews += 1
        after = merging.reviewed(
            new, reviewed_at, self.precedents.get(new.id, local_decisions.NONE), said.needs_changes
        )
        how = {"subject": self.source, "reviewed_by": said.reviewed_by or None}
        return reviews.record_review(self.write, new, after, "still_current", self.policy, **how)

    def _report_shared_aliases(self, records: Sequence[Record]) -> None:
        if not (given := [(canonical(alias), alias, one) for one in records for alias in one.aliases]):
            return
        links = Link.objects.filter(kind=Link.Kind.ALIAS, value__in=bulk.among([key for key, _, _ in given]))
        claimants = {key: one for key, one in links.values_list("value", "document") if one not in self.documents}
        for key, alias, record in given:
            if (other := claimants.setdefault(key, record.id)) != record.id:
                message = f"{other!r} has this alias too, so it finds neither document."
                self.summary.problems.append(record.problem("aliases", alias, message))
