"""What an import reports. Needs no Django."""

from msgspec import Struct

from attest.core.plurals import count_of
from attest.documents.state import DocumentState, differences
from attest.imports.records import VALUE_FIELDS, Problem

MAX_CHANGES_SHOWN = 50
MAX_NAMED = 5  # examples in one note
ROWS_SHOWN = 50
COUNTS = ("added", "updated", "unchanged", "gone", "forgotten")
SHOWN_FIELDS = (
    "given_class",
    "changed_since_review",
    "first_due_on",
    "next_due_on",
    *(field for field in VALUE_FIELDS if field in DocumentState.__struct_fields__ and field != "doc_class"),
)


class DocumentChange(Struct, frozen=True):
    document: str
    title: str
    kind: str  # added, updated, gone or forgotten
    fields: dict[str, tuple[object, object]]  # each one's value before and after


class RowResult(Struct, frozen=True):
    kind: str  # added, updated or unchanged
    document: DocumentState

    @classmethod
    def of(cls, old: DocumentState | None, new: DocumentState) -> "RowResult":
        if old is None:
            return cls("added", new)
        return cls("unchanged" if new == old else "updated", new)


class Summary(Struct):
    """Counts of records by what became of them. `changes` holds the first few; `notes` are not faults."""

    source: str
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    gone: int = 0
    forgotten: int = 0
    reviews: int = 0
    corrections: int = 0
    revision: int = 0
    needs_id_prefix: bool = False  # some of its ids are another table's
    problems: list[Problem] = []
    notes: list[str] = []
    changes: list[DocumentChange] = []
    rows: dict[int, RowResult] = {}  # in a dry run, what a table's first rows would become, by their lines

    def count(self, kind: str, old: DocumentState | None, new: DocumentState) -> None:
        setattr(self, kind, getattr(self, kind) + 1)
        if kind == "unchanged" or len(self.changes) >= MAX_CHANGES_SHOWN:
            return
        changed = differences(old or DocumentState(id=new.id), new, SHOWN_FIELDS)
        fields = {field: (changed["before"][field], after) for field, after in changed["after"].items()}
        self.changes.append(DocumentChange(new.id, new.title, kind, fields))

    def __str__(self) -> str:
        counts = {name: getattr(self, name) for name in COUNTS}
        documents = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count or name == "added")
        reviews = count_of(self.reviews, "review")
        if self.corrections:
            reviews += f"; {count_of(self.corrections, 'correction')} of the text that a review saw"
        return f"{documents}; {reviews}; {count_of(len(self.problems), 'problem')}"
