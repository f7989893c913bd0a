"""What `attest fit` works on: an engagement log, and the days on which each document was edited.

The log is a table with a row for each click, citation or other sign that a document was of use.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from django.conf import settings

from attest.core.clock import clock
from attest.core.errors import Refused
from attest.documents import former_ids
from attest.documents.models import Revision
from attest.imports.readers import dates
from attest.imports.readers.cells import format_cell, normalize_words
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.tables.files import read_table
from attest.imports.readers.tables.table import Table
from attest.retrieval import stored
from scoring.analysis.fit import Engagement, Page
from scoring.snapshot import Snapshot

HEADINGS = {
    "id": ("document id", "doc id", "id", "document", "url"),
    "at": ("at", "clicked at", "timestamp", "date", "time"),
    "profile": ("profile",),
    "query": ("query",),
}


def read_engagements(
    path: Path, snapshot: Snapshot, date_order: dates.DateOrder | None = None, encoding: str | None = None
) -> Iterator[Engagement]:
    table = read_table(path, encoding=encoding)
    if table.problems:
        raise Refused(f"{table.problems[0]} A fit needs the whole log, so mend or remove that row.")
    columns = _find_columns(table)

    date_cells = {row[columns["at"]] for row in table.rows}
    options = ReadOptions(zone=settings.ZONE, date_order=date_order)
    date_order = options.choose_date_order("at", date_cells)

    # A log repeats its queries, and each is matched against every profile's patterns.
    profile_for = lru_cache(maxsize=4096)(snapshot.policy.profile_for)

    for line, row in zip(table.lines, table.rows, strict=True):
        cells = {field: format_cell(row[index]).strip() for field, index in columns.items()}
        try:
            moment = dates.parse_date(cells["at"], settings.ZONE, date_order)
        except Refused as error:
            remedy = options.remedies.date_order if isinstance(error, dates.AmbiguousDate) else ""
            raise Refused(f"{table.name}: line {line}: {cells['at'][:80]!r}: {error} {remedy}".rstrip()) from None

        yield Engagement(
            document=snapshot.index.resolve(cells["id"]) or "",
            day=moment.astimezone(settings.ZONE).date(),
            profile=cells.get("profile") or profile_for(cells.get("query")),
        )


def load_dated_pages(snapshot: Snapshot) -> dict[str, Page]:
    """Each document with every edit that an import has seen. Reranking offers no retired ones, so they are left out."""
    edit_days = _load_edit_days(snapshot.revision)

    pages = {}
    for facts in snapshot.index.documents.values():
        if facts.id in edit_days and not facts.retired:
            pages[facts.id] = Page(doc_class=facts.doc_class, edits=tuple(sorted(edit_days[facts.id])))
    return pages


def _find_columns(table: Table) -> dict[str, int]:
    """Each field takes the first of its headings that the table has."""
    headers = [normalize_words(header) for header in table.headers]

    columns = {}
    for field, headings in HEADINGS.items():
        present = [heading for heading in headings if heading in headers]
        if present:
            columns[field] = headers.index(present[0])

    if not table.rows or "id" not in columns or "at" not in columns:
        found = ", ".join(table.headers)[:300]
        raise Refused(f"{table.name} needs rows under the columns “id” and “at”. Its header seems to be: {found}")
    return columns


def _load_edit_days(revision: int) -> dict[str, set[int]]:
    """For each present id, the ordinal of every day that its `updated_at` has held up to this revision."""
    now = clock()
    edit_days = defaultdict(set)
    id_history = former_ids.load()
    snapshots = Revision.objects.filter(number__lte=revision).exclude(state="")
    for public_id, number, state_json in snapshots.values_list("document", "number", "state").iterator():
        present_id = id_history.at_revision(public_id, number)
        updated_at = stored.decode(state_json).updated_at
        if present_id is not None and updated_at is not None:
            edit_days[present_id].add(now.local(updated_at).toordinal())
    return edit_days
