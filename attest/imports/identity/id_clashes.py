"""Keeps apart two tables that use the same ids for different documents."""

from collections.abc import Mapping

from django.db.models import Exists, OuterRef
from msgspec.structs import replace

from attest.core import bulk
from attest.documents.models import Document
from attest.imports import source_records
from attest.imports.identity import matching
from attest.imports.models import Source, SourceRecord
from attest.imports.records import Listing, Record, ReviewListing
from attest.imports.summary import Summary

BATCH = 5_000


def without_clashes(rows: dict[str, Record], summary: Summary) -> dict[str, Record]:
    """The rows that can be imported. None can if the table is new, and its shared ids clash as often as not."""
    other_tables = list(Source.objects.filter(location="").exclude(name=summary.source).values_list("pk", flat=True))
    if not other_tables:
        return rows
    is_of_another_table = Exists(SourceRecord.objects.filter(document=OuterRef("pk"), source__in=other_tables))

    shared_count = 0
    clashing_ids: set[str] = set()
    for batch in bulk.batches(sorted(rows), BATCH):
        titles = dict(Document.objects.with_ids(batch).filter(is_of_another_table).values_list("public_id", "title"))
        shared_count += len(titles)
        retitled = {row_id: title for row_id, title in titles.items() if rows[row_id].title not in ("", title)}
        clashing_ids.update(_report_clashes(retitled, rows, summary))

    if not clashing_ids:
        return rows
    summary.needs_id_prefix = True
    if 2 * len(clashing_ids) >= shared_count and not source_records.has_any(summary.source):
        summary.notes.append("Nothing was imported.")
        return {}
    return {row_id: row for row_id, row in rows.items() if row_id not in clashing_ids}


def add_prefix(listing: Listing, prefix: str, former_prefix: str) -> Listing:
    """A row that is known by its link keeps that as its id."""
    if not prefix and not former_prefix:
        return listing
    new_ids = {row.id: prefix + row.id for row in listing.records if row.id != row.url}

    rows = []
    for row in listing.records:
        is_renamed = prefix != former_prefix and row.id in new_ids
        row = replace(
            row,
            id=new_ids.get(row.id, row.id),
            former_ids=(former_prefix + row.id,) if is_renamed else (),
            superseded_by=tuple(new_ids.get(key, key) for key in row.superseded_by),
            replaces=tuple(new_ids.get(key, key) for key in row.replaces),
        )
        rows.append(row)
    findings = {new_ids.get(row_id, row_id): found for row_id, found in listing.findings.items()}
    return replace(listing, records=rows, findings=findings)


def add_prefix_to_reviews(listing: ReviewListing, prefix: str) -> ReviewListing:
    reviews = [review if "://" in review.id else replace(review, id=prefix + review.id) for review in listing.reviews]
    return replace(listing, reviews=reviews)


def _report_clashes(titles: Mapping[str, str], rows: Mapping[str, Record], summary: Summary) -> list[str]:
    """Takes the titles of other sources' documents, by the ids that they share with rows."""
    known = source_records.load_values(summary.source, titles)
    clashing_ids = []
    for row_id, values_by_source in source_records.by_document(titles.keys() - known.keys()).items():
        row = rows[row_id]
        if matching.is_another_tables(row, [source_records.from_json(values) for values in values_by_source.values()]):
            other_table = next(iter(values_by_source))
            message = f"In {other_table} this id is “{titles[row_id][:100]}”, so “{row.title[:100]}” is left out."
            summary.problems.append(row.problem("id", row_id, message))
            clashing_ids.append(row_id)
    return clashing_ids
