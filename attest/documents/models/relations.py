"""A document's aliases, delegates and successors. Each list is in the order of its rows' primary keys."""

from django.db import models

from attest.accounts.models import Owner
from attest.core.fields import KeyField
from attest.documents.models.documents import Document


class DocumentKey(models.Model):
    """A further key that finds a document: an alias, a former URL, or its id or URL in another source."""

    document = models.ForeignKey(Document, models.CASCADE, related_name="keys")
    spelling = models.TextField()  # as it was given
    key = KeyField()  # in its canonical spelling

    class Meta:
        indexes = [models.Index(fields=["key"], name="document_key_by_key")]


class Delegation(models.Model):
    """A person or a team that may review a document beside its owner."""

    document = models.ForeignKey(Document, models.CASCADE, related_name="delegations")
    delegate = models.ForeignKey(Owner, models.PROTECT, related_name="delegations")


class Succession(models.Model):
    """A retired document, and one that replaces it."""

    document = models.ForeignKey(Document, models.CASCADE, related_name="successions")
    successor = models.ForeignKey(Document, models.PROTECT, related_name="predecessions")
