"""Merges a few thousand records into the register, in one write."""

from collections.abc import Container, Mapping, Sequence
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from attest.core import bulk
from attest.core.errors import Refused
from attest.documents import policies, storage
from attest.documents.models import Document, DocumentKey, Succession
from attest.documents.review_log import record_past_review, record_review, save_review_rows
from attest.documents.state import DocumentState, differences, event_fields
from attest.documents.successors import check_no_cycle
from attest.history.log import Write
from attest.imports import local_decisions, merging, source_records
from attest.imports.identity import matching
from attest.imports.identity.renames import find_spare_id
from attest.imports.identity.url_clashes import UrlClashes
from attest.imports.records import NO_FINDINGS, UNKNOWN_TEXT, Findings, Record, ReviewedText
from attest.imports.source_records import StoredRecord
from attest.imports.summary import Summary
from attest.imports.versions.corrections import Corrections
from attest.imports.versions.showing_changes import PassageCollector
from attest.imports.withdrawn_dates import WithdrawnDates
from scoring.keys import canonical

# A change to one of these is an event. A change to any other field is only a revision.
LOGGED_FIELDS = (
    "owner",
    "delegates",
    "approval_state",
    "review_interval",
    "superseded_by",
    "first_review_on",
    "first_due_on",
    "next_due_on",
    "gone",
)


class Batch:
    """Making one loads what the records bear on. `merge` works out and counts the changes, and `save` stores them."""

    def __init__(
        self,
        write: Write,
        records: Sequence[Record],
        summary: Summary,
        listed: Container[str],
        findings: Mapping[str, Findings],
        by_id_only: bool,
    ) -> None:
        """`listed` holds the ids of all of the run's records. With `by_id_only`, none is matched by its URL."""
        self.write = write
        self.records = records
        self.summary = summary
        self.source = summary.source
        self.listed = listed
        self.findings = findings
        self.policy = policies.current()

        record_ids = [record_id for record in records for record_id in (record.id, *record.former_ids)]
        self.known = source_records.load(self.source, record_ids)
        unknown = [record for record in records if record.id not in self.known]
        self.candidates = matching.candidates_by_id(unknown) if by_id_only else matching.candidates(unknown, listed)

        public_ids = {stored_record.document_id for stored_record in self.known.values()}
        public_ids.update(*self.candidates.values())
        self.stored = storage.load(public_ids)
        self.sources_of = source_records.by_document(self.stored)
        self.local = local_decisions.load(self.stored)
        self.successors = self._load_successors()
        self.corrections = Corrections(write, self.source, self.stored if findings else ())
        self.passages = PassageCollector(summary)
        self.withdrawn_dates = WithdrawnDates(write, summary)
        self.url_clashes = UrlClashes(() if by_id_only else records, summary)
        self.judged_ids = self._load_judged_ids()

        self.states: dict[str, DocumentState] = {}
        self.predecessors: dict[str, list[str]] = {}  # of each successor that `states` name
        self.deleted: list[DocumentState] = []
        self.records_to_store: list[StoredRecord] = []
        self.replaced_record_ids: list[str] = []
        self.checked_reviews: set[int] = set()  # the positions of those whose text the history has given

    def merge(self, values: dict[str, str]) -> None:
        """`values` holds each record's `to_json`, by its id."""
        for record in self.records:
            known = self._take_known(record)
            if known is not None:
                self._update(self.stored[known.document_id], record, source_records.from_json(known.values))
            elif record.gone:
                self.summary.unchanged += 1
            elif record.id in self.candidates and (joined := self._document_to_join(record)):
                self._update(joined, record, merging.NO_RECORD)
            else:
                self._add(record, values[record.id])
        self._report_shared_aliases()
        self.withdrawn_dates.report()
        self.url_clashes.report()
        self.summary.reviews += sum(event.kind == "review" for event in self.write.events)
        self.summary.corrections += len(self.corrections.corrected)

    def save(self) -> None:
        storage.save(self.write, self.states.values(), self.stored)
        storage.delete(self.write, self.deleted)
        save_review_rows(self.write, self.checked_reviews)
        self.withdrawn_dates.save()
        self.corrections.save()
        self.passages.save()

        # This write holds the register's lock, so the newest rows are the ones that it has added.
        added_count = len(self.states.keys() - self.stored.keys())
        document_pks = Document.objects.order_by("-pk")[:added_count].primary_keys()
        document_pks |= Document.objects.with_ids(self.stored).primary_keys()
        source_records.save(self.source, self.records_to_store, self.replaced_record_ids, document_pks)

    def _load_successors(self) -> set[str]:
        """Only a document that is some other's successor must outlast its departure, or can close a cycle."""
        public_ids = [*self.stored, *(record.id for record in self.records if record.superseded_by)]
        successions = Succession.objects.filter(successor__public_id__in=bulk.among(public_ids))
        return set(successions.values_list("successor__public_id", flat=True))

    def _load_judged_ids(self) -> Container[str]:
        """The documents on which a class audit has given its verdict, which is in no event unless it corrects one."""
        if not any(record.gone for record in self.records):
            return ()
        return Document.objects.with_ids(self.stored).filter(draw__actual__gt="").primary_keys()

    def _take_known(self, record: Record) -> StoredRecord | None:
        """What the source said before under the record's id, or else under a former one. Only one record gets it."""
        for record_id in (record.id, *record.former_ids):
            if record_id in self.known:
                self.replaced_record_ids.append(record_id)
                return self.known.pop(record_id)
        return None

    def _document_to_join(self, record: Record) -> DocumentState | None:
        """Two records of one source are two documents."""
        joinable = []
        for public_id in dict.fromkeys(self.candidates[record.id]):
            values_by_source = self.sources_of[public_id]
            if public_id in self.states or self.source in values_by_source:
                continue
            others = [source_records.from_json(values) for values in values_by_source.values()]
            if not (matching.is_another_tables(record, others) or matching.is_another_page(record, others)):
                joinable.append(public_id)

        if len(joinable) > 1:
            message = f"This joins {joinable[0]!r}, but fits {joinable[1]!r} too. If those are one, retire the second."
            self.summary.problems.append(record.problem("id", record.id, message))
        return self.stored[joinable[0]] if joinable else None

    def _add(self, record: Record, values: str) -> None:
        public_id = self._take_spare_id(record) if record.id in self.stored else record.id
        if record.superseded_by:
            record = self._without_cycle(public_id, record, merging.NO_RECORD)
            values = source_records.to_json(record)
        new = merging.new_document(public_id, record, self.source, self.write.now)
        new = self.url_clashes.avoid(new, old_url="")
        if record.due_on and not record.reviewed_at:
            new = replace(new, first_due_on=record.due_on)
        # Most of a wiki is untracked, and nobody has decided anything about it.
        if record.owner or record.reviewed_at or new.tracked:
            new = self._log_decisions(DocumentState(id=public_id), new, record, record.reviewed_at)
        if record.reviewed_at:
            new = self._log_review(new, record, record.reviewed_at)
            if record.due_on:
                new = self._log_due_date(new, record, merging.NO_RECORD)
            if record.id in self.findings:
                new = self._apply_comparison(new, record)
        self._keep(new)
        self.records_to_store.append(StoredRecord(record.id, public_id, values))
        self.summary.count("added", None, new)

    def _take_spare_id(self, record: Record) -> str:
        spare_id = find_spare_id(self.source, record.id, self.listed)
        message = f"Another of the source's documents has kept this id, so this one is {spare_id!r}."
        self.summary.problems.append(record.problem("id", record.id, message))
        return spare_id

    def _update(self, old: DocumentState, record: Record, previous: Record) -> None:
        incoming = self._without_cycle(old.id, source_records.fill_silent_fields(record, previous), previous)
        other_sources = self.sources_of[old.id].items()
        others = {source: source_records.from_json(values) for source, values in other_sources if source != self.source}
        local = self.local[old.id]
        is_wanted = old.tracked or old.id in self.successors or old.id in self.judged_ids
        if incoming.gone and not (is_wanted or others or local.keep_the_document):
            self.deleted.append(old)
            self.summary.count("forgotten", old, old)
            return

        stored = old
        old = self.withdrawn_dates.check(stored, incoming, previous, others)
        present_others = [other for other in others.values() if not other.gone]
        findings = self.findings.get(record.id, NO_FINDINGS)
        merge = merging.Merge(old, incoming, previous, present_others, local, self.policy.review.four_eyes, findings)
        new, overruled = merge.result()
        new = self.url_clashes.avoid(new, old.url)
        if overruled:
            self.summary.notes.append(f"{incoming.id!r} keeps what was decided in Attest: {', '.join(overruled)}.")

        reviewed_at = merge.review_date()
        new = self._log_decisions(old, new, incoming, reviewed_at)
        if new.version == record.version and not record.second_hand:
            new = self.corrections.check(new, findings.reviewed_texts, local)
        if reviewed_at:
            new = self._log_review(new, replace(incoming, version=record.version), reviewed_at)
        elif merge.brings_earlier_review():
            self._log_earlier_review(new, replace(incoming, version=record.version))
        if incoming.due_on or previous.due_on:
            new = self._log_due_date(new, incoming, previous)
        new = self._apply_comparison(new, record)
        self._keep(new)
        self.records_to_store.append(StoredRecord(incoming.id, old.id, source_records.to_json(incoming)))

        if new == stored:
            self.summary.count("unchanged", stored, new)
        else:
            self.summary.count("gone" if incoming.gone else "updated", stored, new)

    def _keep(self, state: DocumentState) -> None:
        self.states[state.id] = state
        for successor in state.superseded_by:
            self.predecessors.setdefault(successor, []).append(state.id)

    def _without_cycle(self, public_id: str, incoming: Record, previous: Record) -> Record:
        """The record as it is or, if its new successors would lead back to its document, with its previous ones."""
        self.successors.update(incoming.superseded_by)
        if incoming.superseded_by == previous.superseded_by or public_id not in self.successors:
            return incoming

        # A link that the document has already can close no cycle.
        linked = self.stored[public_id].superseded_by if public_id in self.stored else ()
        added = set(incoming.superseded_by).difference(linked)
        try:
            check_no_cycle(public_id, added, self.states, self.predecessors)
        except Refused as error:
            problem = incoming.problem("superseded_by", ", ".join(incoming.superseded_by), str(error))
            self.summary.problems.append(problem)
            return replace(incoming, superseded_by=previous.superseded_by)
        return incoming

    def _log_decisions(
        self, old: DocumentState, new: DocumentState, record: Record, reviewed_at: datetime | None
    ) -> DocumentState:
        """Logs what the record has decided, and returns the document with the class that its events are to name."""
        new = storage.derive(new, self.policy)
        if record.owner or reviewed_at or new.tracked or old.tracked:
            changes = differences(old, new, LOGGED_FIELDS)
            if changes["after"]:
                self.write.record("edited", subject=self.source, **event_fields(new), **changes)
        return new

    def _log_due_date(self, state: DocumentState, record: Record, previous: Record) -> DocumentState:
        new = merging.apply_due_date(state, record, previous, self.local.get(state.id, local_decisions.NONE))
        return state if new == state else self._log_decisions(state, new, record, None)

    def _log_review(self, state: DocumentState, record: Record, reviewed_at: datetime) -> DocumentState:
        """Returns the document with the record's review as its latest."""
        text = self._find_reviewed_text(record)
        counted = text if state.version == record.version else UNKNOWN_TEXT
        local = self.local.get(state.id, local_decisions.NONE)
        new = merging.apply_review(state, reviewed_at, local, counted, record.needs_changes)
        return record_review(
            self.write, state, new, "still_current", self.policy, **self._describe_review(record, text)
        )

    def _log_earlier_review(self, state: DocumentState, record: Record) -> None:
        assert record.reviewed_at
        details = self._describe_review(record, self._find_reviewed_text(record))
        record_past_review(self.write, state, "still_current", record.reviewed_at, **details)

    def _find_reviewed_text(self, record: Record) -> ReviewedText:
        """For the review that is about to be logged: what its source's history gives, or else what its row says."""
        assert record.reviewed_at
        text = self.findings.get(record.id, NO_FINDINGS).reviewed_texts.get(record.reviewed_at)
        if text is None:
            return ReviewedText(version=record.version) if record.second_hand else UNKNOWN_TEXT
        if not record.second_hand:
            self.checked_reviews.add(self.write.next_position)
        return text

    def _describe_review(self, record: Record, text: ReviewedText) -> dict[str, Any]:
        return {
            "subject": self.source,
            "reviewed_by": record.reviewed_by or text.reviewer or None,
            "version": text.version or None,
            "bulk": text.bulk,
        }

    def _apply_comparison(self, state: DocumentState, record: Record) -> DocumentState:
        """The document with what its source's history says has changed since the review."""
        comparison = self.findings.get(record.id, NO_FINDINGS).comparisons.get(state.reviewed_version)
        if comparison is not None and comparison.change.to_version == state.version:
            state = replace(state, change=comparison.change)
            if comparison.details is not None:
                self.passages.add(state, record, comparison.details, self.local.get(state.id, local_decisions.NONE))
        return storage.derive(state, self.policy)

    def _report_shared_aliases(self) -> None:
        keys = {alias: canonical(alias) for record in self.records for alias in record.aliases}
        if not keys:
            return
        stored_keys = DocumentKey.objects.filter(key__in=bulk.among(keys.values()))
        holders = {
            key: public_id
            for key, public_id in stored_keys.values_list("key", "document__public_id")
            if public_id not in self.states
        }
        for record in self.records:
            for alias in record.aliases:
                holder = holders.setdefault(keys[alias], record.id)
                if holder != record.id:
                    message = f"{holder!r} has this alias too, so it finds neither document."
                    self.summary.problems.append(record.problem("aliases", alias, message))
