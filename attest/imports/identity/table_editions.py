"""Compares a table's rows with its last edition, to find those that have another id now."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from attest.core import bulk
from attest.core.errors import Conflict
from attest.documents.models import DocumentKey
from attest.imports import source_records
from attest.imports.identity.matching import have_same_title, normalize_title
from attest.imports.models import SourceRecord
from attest.imports.records import Record
from scoring.keys import canonical

BATCH = 5_000


class Edition:
    def __init__(self, source: str, rows: Mapping[str, Record]) -> None:
        self.source = source
        self.rows = rows
        self.earlier_count = SourceRecord.objects.filter(source__name=source).count()
        self.is_whole = 2 * len(rows) > self.earlier_count > 1
        self.known_count = 0  # of the rows, by their ids
        self.unchanged: dict[str, Record] = {}  # the rows that say just what they said
        self.unmatched: list[Record] = []  # the rows whose id is new, or had another link or title
        self.earlier: dict[str, Record] = {}  # what the last edition said under their ids, links and titles
        self.new_ids: dict[str, str] = {}  # by the old
        if self.earlier_count:
            self._find_unmatched_rows()
            self._load_earlier_rows()
            self._find_new_ids()

    def check_is_same_table(self) -> None:
        """Refuses one in which most ids of the last edition have another title, and no link in common."""
        renamed = set(self.new_ids.values())
        other_documents = 0
        for row in self.unmatched:
            earlier = self.earlier.get(row.id)
            if earlier and row.id not in renamed and row.title and earlier.title:
                other_documents += not have_same_title(row, earlier) and not _have_same_url(row, earlier)
        if other_documents > 1 and 2 * other_documents > self.known_count:
            raise Conflict(
                f"Most ids had other titles when {self.source} was last imported. If this is another table, give it "
                f"its own name (--source NAME). If it is the same one, say --source {self.source}.",
                "source",
            )

    def _find_unmatched_rows(self) -> None:
        for batch in bulk.batches(sorted(self.rows), BATCH):
            earlier_values = source_records.load_values(self.source, batch)
            self.known_count += len(earlier_values)
            for row in map(self.rows.__getitem__, batch):
                values = earlier_values.get(row.id)
                if values == source_records.to_json(row):
                    self.unchanged[row.id] = row
                elif values is None or _has_another_name(row, source_records.from_json(values)):
                    self.unmatched.append(row)

    def _load_earlier_rows(self) -> None:
        for batch in bulk.batches(self.unmatched, BATCH):
            ids = [record_id for row in batch for record_id in (row.id, row.url, *row.former_ids) if record_id]
            values = source_records.load_values(self.source, ids)

            urls = bulk.among([canonical(row.url) for row in batch if row.url])
            records = SourceRecord.objects.filter(source__name=self.source).values_list("record_id", "values")
            values.update(records.filter(document__url_key__in=urls, document__url_key__gt=""))
            values.update(records.filter(document__in=DocumentKey.objects.filter(key__in=urls).values("document")))
            titles = [row.title for row in batch if row.title and not row.url and row.id in values]
            if titles:
                values.update(records.filter(document__title__in=bulk.among(titles)))
            self.earlier |= {record_id: source_records.from_json(json) for record_id, json in values.items()}

    def _find_new_ids(self) -> None:
        if not self.earlier:
            return
        by_url = _index_unique(self.earlier.values(), self.rows.values(), _get_url_key)
        by_title = _index_unique(self.earlier.values(), self.rows.values(), _get_title_key)

        by_title_alone: dict[str, str] = {}
        for row in self.unmatched:
            former_id = next((former_id for former_id in row.former_ids if former_id in self.earlier), None)
            earlier = by_url.get(_get_url_key(row)) if row.url else by_title.get(_get_title_key(row))
            if former_id and row.id not in self.earlier:
                self.new_ids[former_id] = row.id
            elif earlier and earlier.id != row.id and self._is_same_row(row, earlier):
                found = self.new_ids if row.url else by_title_alone
                found.setdefault(earlier.id, row.id)

        # The title of a row that has left may pass to another document. Otherwise the ids are row numbers.
        if self.is_whole and (len(by_title_alone) > 1 or by_title_alone.keys() & self.rows.keys()):
            self.new_ids = by_title_alone | self.new_ids

    def _is_same_row(self, row: Record, earlier: Record) -> bool:
        """Takes two with different ids and the same link or, where there are no links, the same title."""
        under_old_id = self.rows.get(earlier.id)
        under_new_id = self.earlier.get(row.id)
        if under_old_id is None and under_new_id is None:
            # A few rows that are sent on their own may be further parts of one page.
            was_filled_in = earlier.id == earlier.url
            return bool(row.url) and (was_filled_in or self.is_whole or have_same_title(row, earlier))

        # Either the rows were numbered anew, or a link was put in the wrong row. The titles tell which.
        if under_old_id and _get_title_key(earlier) in _get_title_key(under_old_id):  # as in “Leave (2024)”
            return False
        if under_new_id and have_same_title(row, under_new_id):
            return False
        return have_same_title(row, earlier)


def _has_another_name(row: Record, earlier: Record) -> bool:
    return row.url != earlier.url if row.url else row.title != earlier.title


def _index_unique(
    earlier: Iterable[Record], rows: Iterable[Record], get_key: Callable[[Record], str]
) -> dict[str, Record]:
    """The earlier rows by their keys, without a key that two rows of either edition have."""
    earlier = list(earlier)
    counts_then = Counter(map(get_key, earlier))
    counts_now = Counter(map(get_key, rows))
    by_key = {get_key(record): record for record in earlier}
    return {key: record for key, record in by_key.items() if key and counts_then[key] == counts_now[key] == 1}


def _get_url_key(record: Record) -> str:
    return canonical(record.url) if record.url else ""


def _get_title_key(record: Record) -> str:
    return normalize_title(record.title)


def _have_same_url(first: Record, second: Record) -> bool:
    return bool(first.url) and _get_url_key(first) == _get_url_key(second)
