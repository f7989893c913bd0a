from collections import Counter

import click
from django.utils import timezone

from attest.accounts import ownership
from attest.core.clock import clock
from attest.documents.models import Document
from attest.documents.queue import pressing_documents
from attest.notifications import delivery, digests, health, outbox, schedule
from attest.notifications.models import Message


@click.command()
@click.option("--dry-run", is_flag=True, help="List who would get a digest, and change nothing.")
def remind(dry_run: bool) -> None:
    """Send the digests that are due, whatever the weekday. Nobody gets more than one a week."""
    _report_recent_digests()
    _warn_about_orphans()
    if dry_run:
        _list_due_digests()
    else:
        _send_due_messages()


def _report_recent_digests() -> None:
    count = schedule.digests_of_past_week(timezone.now()).sent().count()
    if count:
        click.echo(f"Digests sent in the last seven days, whose readers get no other yet: {count:,}.", err=True)


def _warn_about_orphans() -> None:
    if ownership.fallback_people():
        return

    count = pressing_documents(Document.objects.orphaned(), clock().today).count()
    if count:
        advice = "Fill their teams with `attest team add`, or add an admin to stand in."
        click.echo(f"Documents that need a review and have nobody to remind: {count:,}. {advice}", err=True)


def _list_due_digests() -> None:
    now = timezone.now()
    unsent = Message.objects.digests().open().deliverable().select_related("channel").order_by("id")
    due = schedule.find_due_digests(now, any_day=True)
    # A digest that failed over a week ago is among the unsent, and its reader is due another.
    by_recipient = {message.to: message for message in [*unsent, *due]}

    lines = []
    for message in by_recipient.values():
        subject = digests.find_subject(message, clock(now).today)
        if subject is not None:
            lines.append(f"Would send to {message.recipient}: {subject}")
    click.echo("\n".join(lines) or "No digest is due.")


def _send_due_messages() -> None:
    schedule.sweep(any_day=True)
    outbox.retry(Message.objects.all())
    attempted = delivery.deliver()

    for message in attempted:
        if message.state in (Message.State.WAITING, Message.State.FAILED):
            click.echo(f"Not sent to {message.recipient}. {message.error}", err=True)
        elif message.state == Message.State.SENT and message.kind != Message.Kind.EVENT:
            click.echo(f"Sent to {message.recipient}: {message.subject}")

    counts = Counter(message.state for message in attempted)
    waiting = Message.objects.waiting().count()
    click.echo(f"{counts[Message.State.SENT]:,} sent, {counts[Message.State.FAILED]:,} failed, {waiting:,} waiting.")
    for warning in health.list_warnings():
        click.echo(warning, err=True)
