"""Imports a table, whether it came by the command, the browser or REST."""

from collections.abc import Mapping

from attest.core.errors import Conflict
from attest.documents.models import Source
from attest.history.events import Actor
from attest.imports.past_reviews import import_reviews
from attest.imports.readers import columns, rows
from attest.imports.readers.tables import Table
from attest.imports.readers.values import Options
from attest.imports.records import Summary
from attest.imports.runner import Progress, import_records


def import_table(
    source: str,
    table: Table,
    options: Options,
    *,
    actor: Actor,
    reviews: bool | None = None,
    mapping: Mapping[str, int] | None = None,
    complete: bool = False,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Summary:
    """`reviews` says whether each row is a past review; by default the headings show it."""
    # Under one name, each would take back what the other gave.
    if source in Source.objects.exclude(location="").values_list("name", flat=True):
        raise Conflict(f"A folder or a connected source is called {source!r}. Give the table another name.", "source")
    if reviews is None:
        reviews = columns.lists_reviews(columns.guess(table.headers))
    if reviews:
        past = rows.past_reviews(table, options, mapping)
        return import_reviews(source, past, actor=actor, dry_run=dry_run, progress=progress)
    listing = rows.listing(table, options, mapping, complete)
    del table  # its rows take as much memory as the records
    return import_records(source, listing, actor=actor, dry_run=dry_run, progress=progress)
