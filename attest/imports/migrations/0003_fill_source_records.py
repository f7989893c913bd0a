"""Moves the sources, and what each last said, to tables that point at the documents."""

import logging
from typing import Any

from django.db import migrations

from attest.core import bulk

BATCH = 5_000
COLUMNS = ("source_id", "record_id", "document_id", "values")

logger = logging.getLogger("attest.upgrade")


def fill(apps: Any, editor: Any) -> None:
    documents = apps.get_model("documents", "Document").objects
    sources = apps.get_model("sources", "Source").objects
    source_pks = {}
    for old in apps.get_model("documents", "Source").objects.order_by("pk"):
        source_pks[old.pk] = sources.create(name=old.name, location=old.location).pk

    claims = apps.get_model("documents", "Claim").objects.values_list("source", "record", "document", "values")
    total = claims.count()
    done = 0
    for batch in bulk.batches(claims.iterator(BATCH), BATCH):
        public_ids = bulk.among([document for _, _, document, _ in batch])
        pks = dict(documents.filter(public_id__in=public_ids).values_list("public_id", "pk"))
        rows = [(source_pks[source], record, pks[document], values) for source, record, document, values in batch]
        bulk.insert(apps.get_model("sources", "SourceRecord"), COLUMNS, rows)
        done += len(batch)
        logger.info(f"Records of sources: {done:,} of {total:,}")

    # PostgreSQL alters no table while checks of its foreign keys are still deferred.
    editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [("documents", "0005_fill_tables"), ("sources", "0002_source_records")]

    operations = [migrations.RunPython(fill)]
