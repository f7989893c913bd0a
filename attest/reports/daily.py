"""Once a day: checks the live log, warns admins if it fails, and gives auditors a checkpoint to keep."""

from datetime import date

from django.conf import settings
from django.db import transaction
from django.template.loader import render_to_string

from attest.accounts.models import Person, Role
from attest.history import inspection, signing
from attest.history.models import Inspection
from attest.notifications import notices


def check_and_publish(today: date) -> None:
    if Inspection.objects.filter(day=today, published=True).exists():
        return
    found = inspection.inspect(today)
    if not (found.size or found.problem):
        return
    checkpoint, key = signing.Tree(found.size).checkpoint(), signing.signer().key
    context = {"checkpoint": checkpoint, "key": key, "problem": found.problem, "site": settings.BASE_URL}
    with transaction.atomic():
        if found.problem:
            text = render_to_string("reports/failed.txt", context)
            notices.mail(f"log-failed:{today}", _addresses(Role.ADMIN), "Attest's history fails its check", text)
        notices.mail(
            f"checkpoint:{today}",
            _addresses(Role.AUDITOR),
            f"Attest checkpoint for {today}: {found.size:,} events",
            render_to_string("reports/checkpoint.txt", context),
            {f"checkpoint-{today}.txt": str(checkpoint)},
        )
        data = {"size": found.size, "checkpoint": str(checkpoint), "key": str(key), "problem": found.problem or None}
        notices.announce(f"checkpoint:{today}", "checkpoint", data)
        Inspection.objects.filter(day=today).update(published=True)


def _addresses(role: Role) -> list[str]:
    return list(Person.objects.filter(role=role, is_active=True).values_list("email", flat=True))
