import calendar
from datetime import datetime, timedelta
from typing import Self
from uuid import uuid4

from django.db import models
from django.db.models import Q
from django.utils import timezone

WEEK = timedelta(7)


class Route(models.TextChoices):
    """The ways to a person. Each channel is a route too."""

    EMAIL = "email", "E-mail"
    SLACK = "slack", "Slack direct message"


class Preference(models.Model):
    email = models.EmailField(primary_key=True)
    weekday = models.SmallIntegerField(choices=list(enumerate(calendar.day_name)), null=True, blank=True)
    route = models.CharField(max_length=10, choices=Route, default=Route.EMAIL)


class Channel(models.Model):
    """A team's chat channel, or a webhook that follows the log. `url` and `secret` are sealed."""

    class Kind(models.TextChoices):
        SLACK = "slack"
        TEAMS = "teams", "Microsoft Teams"
        WEBHOOK = "webhook"

    class Topic(models.TextChoices):
        EVERYTHING = "everything", "Every event, and checkpoints"
        REVIEWS = "reviews", "Reviews and withdrawals"
        CHECKPOINTS = "checkpoints", "Checkpoints"

    kind = models.TextField(choices=Kind)
    host = models.TextField()
    url = models.TextField()
    enabled = models.BooleanField(default=True)
    team = models.TextField(blank=True)
    topic = models.TextField(choices=Topic, blank=True)
    secret = models.TextField(blank=True)
    position = models.BigIntegerField(default=0)  # of the first event that is not in the outbox yet
    delivered_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.team} on {self.get_kind_display()}" if self.team else f"Webhook {self.pk} at {self.host}"

    @property
    def route(self) -> str:
        return f"channel {self.pk}"


class MessageSet(models.QuerySet["Message"]):
    def waiting(self) -> Self:
        return self.filter(state=Message.State.WAITING)

    def failed(self) -> Self:
        return self.filter(state=Message.State.FAILED)

    def open(self) -> Self:
        return self.filter(state__in=[Message.State.WAITING, Message.State.FAILED])

    def sent(self) -> Self:
        return self.filter(state=Message.State.SENT)

    def digests(self) -> Self:
        return self.filter(kind=Message.Kind.DIGEST)


class Message(models.Model):
    """A row of the outbox. A digest has no content here: it is written when it is sent, so it is never outdated."""

    class Kind(models.TextChoices):
        DIGEST = "digest"
        NOTICE = "notice"
        EVENT = "event"

    class State(models.TextChoices):
        WAITING = "waiting"
        SENT = "sent"
        FAILED = "failed"
        DISMISSED = "dismissed"  # failed, and an admin has seen it
        DROPPED = "dropped"  # a digest with nothing left to say

    uuid = models.UUIDField(default=uuid4, unique=True)
    kind = models.TextField(choices=Kind)
    key = models.TextField(blank=True)
    to = models.TextField()  # a person's address, or a channel's route
    route = models.TextField()
    channel = models.ForeignKey(Channel, models.CASCADE, null=True, related_name="messages")
    subject = models.TextField(blank=True)
    body = models.TextField(blank=True)
    attachments = models.JSONField(default=dict)
    documents = models.JSONField(default=list)  # the ids that a digest named

    state = models.TextField(choices=State, default=State.WAITING)
    blocking = models.BooleanField(default=False)  # whether later messages on its route wait for it
    attempts = models.IntegerField(default=0)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(default=timezone.now)  # our own back-off, which an operator may cut short
    held_until = models.DateTimeField(default=timezone.now)  # a sender's lease, or the receiver's Retry-After
    finished_at = models.DateTimeField(null=True, db_index=True)

    objects = MessageSet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["key", "to"], condition=~Q(key=""), name="one_message_a_key"),
            models.UniqueConstraint(
                fields=["to"], condition=Q(kind="digest", state__in=["waiting", "failed"]), name="one_open_digest"
            ),
        ]
        indexes = [
            models.Index(fields=["state", "route", "id"], name="message_by_route"),
            models.Index(fields=["kind", "to"], name="message_by_recipient"),
        ]

    @property
    def recipient(self) -> str:
        return str(self.channel or self.to)

    @property
    def next_try(self) -> datetime:
        return max(self.due_at, self.held_until)


class Question(models.Model):
    """When a digest first asked about a document. `mark` tells whether anyone has answered since."""

    document = models.TextField(primary_key=True)
    mark = models.TextField()
    asked_on = models.DateField()


class Sweep(models.Model):
    """One row: when digests were last looked for."""

    at = models.DateTimeField()
