"""Adds a batch of retrievers' counts to the totals. Counts are no decisions, so they make no event or revision."""

import msgspec
from django.db import connection, transaction

from attest.core.clock import clock
from attest.documents.models import Entry, Traffic, Usage
from scoring.messages import UsageReport

PAIRS = {"sqlite": "json_each(%s)", "postgresql": "json_each_text(%s::json)"}


def save(report: UsageReport) -> None:
    """Ids that are not in the register are left out."""
    if not report.asked:
        return
    usage, traffic = Usage._meta.db_table, Traffic._meta.db_table
    counts = {document: count for document, count in report.documents.items() if count and "\0" not in document}
    with transaction.atomic(), connection.cursor() as cursor:
        # First, as the lock on the day's row makes workers take turns.
        cursor.execute(
            f"INSERT INTO {traffic} (day, asked, unknown) VALUES (%s, %s, %s) ON CONFLICT (day) DO UPDATE "
            f"SET asked = {traffic}.asked + excluded.asked, unknown = {traffic}.unknown + excluded.unknown",
            [clock().today.isoformat(), report.asked, report.unknown],
        )
        cursor.execute(
            f"INSERT INTO {usage} (document, count) SELECT key, CAST(value AS bigint) FROM {PAIRS[connection.vendor]} "
            f"WHERE key IN (SELECT id FROM {Entry._meta.db_table}) ORDER BY key "
            f"ON CONFLICT (document) DO UPDATE SET count = {usage}.count + excluded.count",
            [msgspec.json.encode(counts).decode()],
        )
