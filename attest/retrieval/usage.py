"""Adds a batch of retrievers' counts to the totals. Counts are no decisions, so they make no event or revision."""

from django.db import transaction
from django.db.models import F

from attest.core import bulk
from attest.core.clock import clock
from attest.documents.models import Document, Traffic, Usage
from attest.history.log import lock_register
from scoring.messages import UsageReport


def save(report: UsageReport) -> None:
    """Ids that are not in the register are left out."""
    if not report.asked:
        return
    counts = {public_id: count for public_id, count in report.documents.items() if count and "\0" not in public_id}
    today = clock().today

    with transaction.atomic():
        # Workers take turns, and no import deletes a document whose count is being added.
        lock_register()
        Traffic.objects.get_or_create(day=today, defaults={"asked": 0, "unknown": 0})
        Traffic.objects.filter(day=today).update(asked=F("asked") + report.asked, unknown=F("unknown") + report.unknown)

        totals = Document.objects.with_ids(counts).order_by("pk").values_list("pk", "public_id", "usage__count")
        rows = [(pk, (total or 0) + counts[public_id]) for pk, public_id, total in totals]
        bulk.upsert(Usage, ("document_id", "count"), rows, key=["document_id"])
