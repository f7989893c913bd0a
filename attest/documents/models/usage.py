from django.db import models

from attest.documents.models.documents import Document


class Usage(models.Model):
    """How often retrievers have asked for a document."""

    document = models.OneToOneField(Document, models.CASCADE, primary_key=True, related_name="usage")
    count = models.BigIntegerField(db_index=True)


class Traffic(models.Model):
    """How many keys retrievers sent on a day, and how many of them matched nothing."""

    day = models.DateField(primary_key=True)
    asked = models.BigIntegerField()
    unknown = models.BigIntegerField()
