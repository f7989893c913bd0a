from django.db import models


class SharedSetting(models.Model):
    """A setting that every process of the installation must have. Of the secret key, it holds only a fingerprint."""

    name = models.TextField(primary_key=True)  # of the environment variable
    value = models.TextField()
    # After an upgrade or a restore, the first process may be a command in a shell that lacks the server's settings.
    # What it brought stands only until a server starts.
    is_provisional = models.BooleanField(default=False)
