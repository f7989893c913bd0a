"""The register's past. These rows outlive a deleted document, so they name it by its public id."""

from django.db import models

from attest.core.fields import KeyField


class Revision(models.Model):
    """A document as one revision left it: a `DocumentState` as JSON, or nothing if the revision deleted it."""

    number = models.BigIntegerField()
    document = models.TextField()
    state = models.TextField()

    class Meta:
        indexes = [
            models.Index(fields=["number"], name="revision_by_number"),
            models.Index(fields=["document", "number"], name="revision_by_document"),
        ]


class FormerKey(models.Model):
    """A URL, an alias or a family that a document has given up, by which a replay still finds it."""

    key = KeyField()
    document = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["key"], name="former_key_by_key")]


class PolicyVersion(models.Model):
    """The policy's text, in force from one revision on."""

    revision = models.BigIntegerField(primary_key=True)
    text = models.TextField()
    at = models.DateTimeField()
    author = models.TextField()
    comment = models.TextField()
