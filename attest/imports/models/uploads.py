from django.db import models
from django.utils import timezone

from attest.accounts.models import Person


class Upload(models.Model):
    """A table that waits to be confirmed. It is kept here because web workers share nothing else."""

    person = models.ForeignKey(Person, models.CASCADE, related_name="+")
    name = models.CharField(max_length=255)
    at = models.DateTimeField(default=timezone.now)


class UploadChunk(models.Model):
    """A part of an upload's bytes."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="chunks")
    data = models.BinaryField()


class OwnerMatch(models.Model):
    """The owner that an admin gave for a name in a table, so that next month's table is read the same way."""

    name = models.CharField(max_length=254, primary_key=True)
    owner = models.CharField(max_length=254)
