"""Tells admins of people whose groups the identity provider leaves out, as Entra ID does above 200."""

from datetime import datetime, timedelta

from django.conf import settings

from attest.accounts.models import GroupOverage
from attest.core.plurals import join_first

WARN_FOR = timedelta(days=14)
MAX_NAMED = 3


def record(email: str, now: datetime) -> None:
    GroupOverage.objects.filter(seen_at__lte=now - WARN_FOR).delete()
    GroupOverage.objects.update_or_create(email=email, defaults={"seen_at": now})


def forget(email: str) -> None:
    GroupOverage.objects.filter(email=email).delete()


def list_warnings(now: datetime) -> list[str]:
    if not settings.OIDC:
        return []

    recent = GroupOverage.objects.filter(seen_at__gt=now - WARN_FOR)
    emails = list(recent.order_by("-seen_at").values_list("email", flat=True))
    if not emails:
        return []

    people = join_first(emails, MAX_NAMED)
    return [
        f"The identity provider left out the groups of {people}, so their roles and teams are not kept up to date, "
        "and those who need a group cannot sign in. In Entra ID, have the token carry only the groups that are "
        "assigned to the application."
    ]
