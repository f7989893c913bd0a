"""Reads and writes the `TextChange` table, and works out what follows from a change for its document."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec
from django.db.models import QuerySet

from attest.core import bulk
from attest.documents.changes import Change
from attest.documents.models import Document, TextChange
from attest.documents.state import DocumentState

FIELDS = Change.__struct_fields__


class Measurement(NamedTuple):
    """How much of what was reviewed is still there."""

    changed: bool
    share: float | None


UNCHANGED = Measurement(changed=False, share=1.0)


def measure(state: DocumentState) -> Measurement:
    if state.reviewed_at is None:
        return UNCHANGED

    change = state.change_since_review
    measurement = Measurement(change.differs, change.share) if change else UNCHANGED
    if state.gone:
        return Measurement(measurement.changed, share=0.0)
    return measurement


def load(rows: QuerySet[TextChange]) -> dict[int, Change]:
    """By the document's primary key."""
    return {row["document"]: msgspec.convert(row, Change) for row in rows.values("document", *FIELDS)}


def save(states: Sequence[DocumentState], stored: Mapping[str, DocumentState]) -> None:
    """Rewrites the rows of the documents whose change is not the stored one. Their passages go with the old rows."""
    changes = {}
    for state in states:
        old_change = stored[state.id].change if state.id in stored else None
        if state.change != old_change:
            changes[state.id] = state.change
    if not changes:
        return

    documents = Document.objects.with_ids(changes)
    TextChange.objects.filter(document__in=documents).delete()

    rows = []
    for public_id, pk in documents.primary_keys().items():
        if changes[public_id] is not None:
            rows.append(TextChange(document_id=pk, **msgspec.to_builtins(changes[public_id])))
    TextChange.objects.bulk_create(rows, bulk.ROWS_PER_STATEMENT)
