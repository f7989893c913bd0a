from django.db import models

from attest.core.fields import KeyField
from attest.documents.models import Document
from attest.imports.models.sources import Source


class SourceRecord(models.Model):
    """What a source last said of one of its records, and the document that the record belongs to."""

    pk = models.CompositePrimaryKey("source", "record_id")
    source = models.ForeignKey(Source, models.PROTECT, db_index=False, related_name="records")
    record_id = KeyField()
    document = models.ForeignKey(Document, models.CASCADE, related_name="source_records")
    values = models.TextField()  # a `Record` as JSON, which the next import compares with what the source says then
