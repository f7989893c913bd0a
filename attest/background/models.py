from django.db import models


class Heartbeat(models.Model):
    """When a periodic task last ran."""

    task = models.CharField(max_length=100, primary_key=True)
    host = models.TextField()
    started_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)  # of the last run that ended without an error
    expected_by = models.DateTimeField()  # the task has stalled if no further run has finished by then

    @property
    def is_unfinished(self) -> bool:
        """Whether the last run is still going, has failed or was killed."""
        return self.finished_at is None or self.finished_at < self.started_at
