"""Imports a table, whether it came by the command, the browser or REST."""

from msgspec.structs import replace

from attest.core.errors import Conflict, Refused
from attest.history.events import Actor
from attest.imports import source_records, source_settings
from attest.imports.identity import id_clashes
from attest.imports.models import Source
from attest.imports.past_reviews import import_reviews
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.tables.columns import ColumnMapping
from attest.imports.readers.tables.listings import list_documents, list_past_reviews
from attest.imports.readers.tables.table import Table
from attest.imports.runner import Progress, import_records
from attest.imports.summary import Summary

MAX_PREFIX_LENGTH = 50


def import_table(
    source: str,
    table: Table,
    options: ReadOptions,
    *,
    actor: Actor,
    reviews: bool,
    mapping: ColumnMapping | None = None,
    complete: bool = False,
    id_prefix: str | None = None,
    is_named: bool = True,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Summary:
    """Import the rows as documents or, if `reviews` is true, as past reviews.

    Without `id_prefix`, the source has the one that it had.
    """
    _check_name_is_free(source)

    former_prefix = source_settings.recall_id_prefix(source)
    prefix = former_prefix if id_prefix is None else _check_prefix(id_prefix)

    if reviews:
        past_reviews = id_clashes.add_prefix_to_reviews(list_past_reviews(table, options, mapping), prefix)
        summary = import_reviews(source, past_reviews, actor=actor, dry_run=dry_run, progress=progress)
    else:
        listing = replace(list_documents(table, options, mapping, complete), is_table=True)
        del table  # Its rows take as much memory as the records.
        listing = id_clashes.add_prefix(listing, prefix, former_prefix)
        summary = import_records(source, listing, actor=actor, dry_run=dry_run, progress=progress, is_named=is_named)

    if summary.needs_id_prefix:
        remedy = f"{options.remedies.id_prefix} If they are the same, give the rows the same title or link."
        summary.notes.append(f"Another table has some of these ids under other titles. {remedy}")

    # Past reviews may come in under a register's name, and rename none of its documents.
    keeps_its_prefix = reviews and source_records.has_any(source)
    if not dry_run and not keeps_its_prefix:
        source_settings.remember(source, id_prefix=id_prefix)
    return summary


def _check_prefix(prefix: str) -> str:
    if len(prefix) > MAX_PREFIX_LENGTH or not prefix.isprintable() or "#" in prefix or prefix != prefix.lstrip():
        raise Refused(f"A prefix for ids has up to {MAX_PREFIX_LENGTH} characters and no #, such as IT-.", "id_prefix")
    return prefix


def _check_name_is_free(source: str) -> None:
    """Refuse the name of a folder or a connection. Under one name, each would take back what the other gave."""
    if Source.objects.folders_and_connections().named(source).exists():
        raise Conflict(f"A folder or a connected source is called {source!r}. Give the table another name.", "source")
