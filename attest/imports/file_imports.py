"""Imports a table's file for the command, read as the source's last edition was."""

from msgspec.structs import replace

from attest.history.events import OPERATOR
from attest.imports import layouts
from attest.imports.layouts import Layout, TableFile
from attest.imports.readers.config import load_config
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.tables import columns
from attest.imports.readers.tables.table import Table
from attest.imports.runner import Progress
from attest.imports.summary import Summary
from attest.imports.table_imports import import_table

DATE_ORDER_NAMES = {"dmy": "day first", "mdy": "month first"}


def import_file(
    source: str,
    file: TableFile,
    options: ReadOptions,
    *,
    reviews: bool | None,
    complete: bool,
    id_prefix: str | None,
    is_named: bool,
    dry_run: bool,
    progress: Progress,
) -> Summary:
    earlier = layouts.recall(source)
    table = file.read(earlier, options.config)
    fields = earlier.choose_fields(table, options.config)
    mapping = layouts.to_mapping(fields)
    overrides = layouts.list_overrides(table, fields, options.config)
    if reviews is None:
        reviews = earlier.choose_reviews(table, mapping)

    notes = []
    if overrides:
        notes.append(_describe_overrides(table, overrides))
    if not options.date_order and earlier.choose_date_order(table, mapping):
        options = replace(options, date_order=earlier.date_order)
        notes.append(f"Dates are read {DATE_ORDER_NAMES[earlier.date_order or '']}, as in the last edition.")
    options = replace(options, owners={name: owner for name, owner in earlier.owner_matches.items() if owner})

    layout = _build_layout(file, earlier, layouts.describe(table, mapping, options.date_order))
    file.forget_tables()
    # With no other reference to the rows, `import_table` can free them.
    handover = [table]
    del table

    summary = import_table(
        source,
        handover.pop(),
        options,
        actor=OPERATOR,
        reviews=reviews,
        mapping=mapping if overrides else None,
        complete=complete,
        id_prefix=id_prefix,
        is_named=is_named,
        dry_run=dry_run,
        progress=progress,
    )
    summary.notes[:0] = notes

    # Past reviews may come in under a register's name, and say nothing of how the register is laid out.
    if not dry_run and not reviews:
        layouts.remember(source, layout)
    return summary


def _build_layout(file: TableFile, earlier: Layout, seen: Layout) -> Layout:
    nearby = load_config(file.path)
    return replace(
        seen,
        reviews=None if earlier.reviews else earlier.reviews,
        columns=earlier.columns,
        owner_matches=earlier.owner_matches,
        nearby_keys=dict(nearby.keys),
        nearby_states=dict(nearby.states),
        nearby_owners=dict(nearby.owners),
    )


def _describe_overrides(table: Table, overrides: dict[str, str]) -> str:
    parts = []
    for index, name in enumerate(layouts.name_columns(table.headers)):
        if name in overrides:
            heading = table.headers[index] or f"Column {index + 1}"
            field = overrides[name]
            parts.append(f"“{heading}” as {columns.LABELS.get(field, field)}" if field else f"“{heading}” not at all")
    return f"Read as was chosen in an upload: {', '.join(parts)}."
