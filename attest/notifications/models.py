import calendar
from datetime import date, datetime, timedelta
from typing import Self
from uuid import uuid4

from django.conf import settings
from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from attest.accounts.models import Owner
from attest.documents.models import Document, Review

WEEK = timedelta(days=7)


class Route(models.TextChoices):
    """The ways to reach a person. A message to a channel has `Channel.route` as its route."""

    EMAIL = "email", "E-mail"
    SLACK = "slack", "Slack direct message"


class Preference(models.Model):
    """On which day and by which route a person wants their digest."""

    email = models.EmailField(primary_key=True)
    weekday = models.SmallIntegerField(choices=list(enumerate(calendar.day_name)), null=True, blank=True)
    route = models.CharField(max_length=10, choices=Route, default=Route.EMAIL)


class ChannelQuerySet(models.QuerySet["Channel"]):
    def enabled(self) -> Self:
        return self.filter(enabled=True)

    def chats(self) -> Self:
        return self.exclude(kind=Channel.Kind.WEBHOOK)

    def webhooks(self) -> Self:
        return self.filter(kind=Channel.Kind.WEBHOOK)


class Channel(models.Model):
    """A team's chat channel, or a webhook that follows the log. `url` and `secret` are encrypted."""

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
    delivered_at = models.DateTimeField(null=True)

    # For a chat channel
    team = models.TextField(blank=True)

    # For a webhook
    topic = models.TextField(choices=Topic, blank=True)
    secret = models.TextField(blank=True)
    position = models.BigIntegerField(default=0)  # of the first event that is not in the outbox yet

    objects = ChannelQuerySet.as_manager()

    def __str__(self) -> str:
        if self.is_webhook:
            return f"Webhook {self.pk} at {self.host}"
        return f"{self.team} on {self.get_kind_display()}"

    @property
    def is_webhook(self) -> bool:
        return self.kind == Channel.Kind.WEBHOOK

    @property
    def route(self) -> str:
        return f"channel {self.pk}"


class MessageQuerySet(models.QuerySet["Message"]):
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

    def codes(self) -> Self:
        return self.filter(kind=Message.Kind.CODE)

    def deliverable(self) -> Self:
        """Leaves out sign-in codes, and the messages to channels that are switched off."""
        return self.exclude(kind=Message.Kind.CODE).exclude(channel__enabled=False)


class Message(models.Model):
    """A row of the outbox. A digest has no content here: it is written when it is sent, so it is never outdated."""

    class Kind(models.TextChoices):
        DIGEST = "digest"
        NOTICE = "notice"
        EVENT = "event"
        CODE = "code"  # a sign-in code that could not be sent; the code itself is not kept

    class State(models.TextChoices):
        WAITING = "waiting"
        SENT = "sent"
        FAILED = "failed"
        DISMISSED = "dismissed"  # failed, and an admin has seen it
        DROPPED = "dropped"  # a digest with nothing left to say

    uuid = models.UUIDField(default=uuid4, unique=True)
    kind = models.TextField(choices=Kind)
    key = models.TextField(blank=True)  # if set, a recipient gets only one message with this key
    to = models.TextField()  # a person's address, or a channel's route
    route = models.TextField()
    channel = models.ForeignKey(Channel, models.CASCADE, null=True, related_name="messages")
    subject = models.TextField(blank=True)
    body = models.TextField(blank=True)
    attachments = models.JSONField(default=dict)

    state = models.TextField(choices=State, default=State.WAITING)
    blocking = models.BooleanField(default=False)  # whether later messages on its route wait for it
    attempts = models.IntegerField(default=0)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(default=timezone.now)  # our own back-off, which an operator may cut short
    held_until = models.DateTimeField(default=timezone.now)  # a sender's lease, or the receiver's Retry-After
    finished_at = models.DateTimeField(null=True, db_index=True)

    objects = MessageQuerySet.as_manager()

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

    @property
    def is_due(self) -> bool:
        return self.state == Message.State.WAITING and self.next_try <= timezone.now()


class DigestItem(models.Model):
    """A document that a person's digest named, and that the digest's link therefore reaches."""

    message = models.ForeignKey(Message, models.CASCADE, db_index=False, related_name="items")
    document = models.ForeignKey(Document, models.CASCADE, related_name="digest_items")
    position = models.SmallIntegerField()  # in the digest, from 0

    class Meta:
        constraints = [models.UniqueConstraint(fields=["message", "position"], name="one_digest_item_a_position")]


class ReviewRequestQuerySet(models.QuerySet["ReviewRequest"]):
    def unanswered(self) -> Self:
        """A review, a snooze or a new owner is an answer."""
        return self.filter(_is_unchanged("last_review"), _is_unchanged("snoozed_until"), _is_unchanged("owner"))

    def overdue(self, today: date) -> Self:
        """Those that are old enough to escalate."""
        if not settings.ESCALATE_AFTER_DAYS:
            return self.none()
        return self.filter(asked_on__lte=today - timedelta(days=settings.ESCALATE_AFTER_DAYS))


def _is_unchanged(field: str) -> Q:
    """Whether a request's field still equals its document's. In SQL, NULL does not equal NULL."""
    document_field = f"document__{field}"
    return Q(**{field: F(document_field)}) | Q(**{field: None, document_field: None})


class ReviewRequest(models.Model):
    """Records when a digest first asked for a document's review. The wait before escalation counts from that day."""

    document = models.OneToOneField(Document, models.CASCADE, primary_key=True, related_name="review_request")
    asked_on = models.DateField()

    # The document's fields on that day
    last_review = models.ForeignKey(Review, models.CASCADE, null=True, db_index=False, related_name="+")
    snoozed_until = models.DateField(null=True)
    owner = models.ForeignKey(Owner, models.CASCADE, null=True, db_index=False, related_name="+")

    objects = ReviewRequestQuerySet.as_manager()
