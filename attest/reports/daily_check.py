"""Once a day: checks the live log, warns admins if it fails, and gives auditors a checkpoint to keep."""

from datetime import date

from django.conf import settings
from django.db import transaction
from django.template.loader import render_to_string

from attest.accounts.models import Person, Role
from attest.accounts.selectors import active_admins
from attest.history import inspection, signing
from attest.history.models import Inspection
from attest.history.proofs.checkpoints import Checkpoint, Key
from attest.notifications import notices


def check_and_publish(today: date) -> None:
    """Does nothing once the day's messages are queued."""
    if Inspection.objects.filter(day=today, published=True).exists():
        return

    result = inspection.inspect(today)
    if result.size == 0 and not result.problem:
        return

    checkpoint = signing.Tree(result.size).checkpoint()
    key = signing.get_signer().key
    with transaction.atomic():
        if result.problem:
            _warn_admins(result)
        _mail_auditors(result, checkpoint, key)
        _notify_webhooks(result, checkpoint, key)
        Inspection.objects.filter(day=today).update(published=True)


def _warn_admins(result: Inspection) -> None:
    context = {"problem": result.problem, "site": settings.BASE_URL}
    notices.send_mail(
        key=f"log-failed:{result.day}",
        to=active_admins().values_list("email", flat=True),
        subject="Attest's history fails its check",
        text=render_to_string("reports/mail/check_failed.txt", context),
    )


def _mail_auditors(result: Inspection, checkpoint: Checkpoint, key: Key) -> None:
    auditors = Person.objects.filter(role=Role.AUDITOR, is_active=True)
    context = {"checkpoint": checkpoint, "key": key, "problem": result.problem, "site": settings.BASE_URL}
    notices.send_mail(
        key=f"checkpoint:{result.day}",
        to=auditors.values_list("email", flat=True),
        subject=f"Attest checkpoint for {result.day}: {result.size:,} events",
        text=render_to_string("reports/mail/checkpoint.txt", context),
        attachments={f"checkpoint-{result.day}.txt": str(checkpoint)},
    )


def _notify_webhooks(result: Inspection, checkpoint: Checkpoint, key: Key) -> None:
    data = {"size": result.size, "checkpoint": str(checkpoint), "key": str(key), "problem": result.problem or None}
    notices.post_to_webhooks(f"checkpoint:{result.day}", "checkpoint", data)
