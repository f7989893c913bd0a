"""Collects, in a dry run, the documents that a table's first rows would become, so that a preview can show them."""

from collections.abc import Iterable, Sequence
from heapq import nsmallest

from attest.documents import storage
from attest.imports import source_records
from attest.imports.batch import Batch
from attest.imports.records import Record
from attest.imports.summary import ROWS_SHOWN, RowResult, Summary


class PreviewRows:
    def __init__(self, summary: Summary, rows: Sequence[Record]) -> None:
        self.summary = summary
        self.lines = set(nsmallest(ROWS_SHOWN, (row.line for row in rows)))

    def note_stored(self, records: Iterable[Record]) -> None:
        """A row that says what it said before leaves its document as it is."""
        lines = self._find_lines(records)
        known = source_records.load(self.summary.source, lines)
        states = storage.load({record.document_id for record in known.values()})
        for record_id, record in known.items():
            self.summary.rows[lines[record_id]] = RowResult("unchanged", states[record.document_id])

    def note_merged(self, batch: Batch) -> None:
        lines = self._find_lines(batch.records)
        if not lines:
            return

        completed = storage.complete(batch.write, batch.states.values(), batch.stored, batch.policy)
        states = {state.id: state for state in completed}
        for record in batch.records_to_store:
            if record.record_id in lines:
                result = RowResult.of(batch.stored.get(record.document_id), states[record.document_id])
                self.summary.rows[lines[record.record_id]] = result

    def _find_lines(self, records: Iterable[Record]) -> dict[str, int]:
        return {record.id: record.line for record in records if record.line in self.lines}
