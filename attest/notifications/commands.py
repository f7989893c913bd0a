from collections import Counter

import click
from django.utils import timezone

from attest.accounts import ownership
from attest.core.clock import clock
from attest.documents.models import Document
from attest.notifications import delivery, digests, health, outbox, schedule
from attest.notifications.models import Message


@click.command()
@click.option("--dry-run", is_flag=True, help="List who would get a digest, and change nothing.")
def remind(dry_run: bool) -> None:
    """Send the digests that are due, whatever the weekday. Nobody gets more than one a week."""
    if served := schedule.this_week(timezone.now()).sent().count():
        click.echo(f"Digests sent in the last seven days, whose readers get no other yet: {served:,}.", err=True)
    if not ownership.fallback_people() and (
        orphans := len(digests.pressing(Document.objects.orphaned(), clock().today))
    ):
        advice = "Fill their teams with `attest team add`, or add an admin to stand in."
        click.echo(f"Documents that need a review and have nobody to remind: {orphans:,}. {advice}", err=True)
    if dry_run:
        _rehearse()
    else:
        _send()


def _rehearse() -> None:
    now, today = timezone.now(), clock().today
    unsent = Message.objects.digests().open().exclude(channel__enabled=False).select_related("channel").order_by("id")
    due = schedule.due(digests.pressing(Document.objects.all(), today), now, any_day=True)
    lines = [
        f"Would send to {message.recipient}: {digest.letter.subject}"
        for message in {message.to: message for message in (*unsent, *due)}.values()
        if (digest := digests.for_message(message, today))
    ]
    click.echo("\n".join(lines) or "No digest is due.")


def _send() -> None:
    schedule.sweep(any_day=True)
    outbox.retry(Message.objects.all())
    states = Counter[str]()
    for message in delivery.deliver():
        states[message.state] += 1
        if message.state in (Message.State.WAITING, Message.State.FAILED):
            click.echo(f"Not sent to {message.recipient}. {message.error}", err=True)
        elif message.state == Message.State.SENT and message.kind != Message.Kind.EVENT:
            click.echo(f"Sent to {message.recipient}: {message.subject}")
    click.echo(f"{states['sent']:,} sent, {states['failed']:,} failed, {Message.objects.waiting().count():,} waiting.")
    for warning in health.warnings():
        click.echo(warning, err=True)
