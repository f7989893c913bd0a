"""Limits on attempts to sign in. They are counted in the database, so that every worker sees the same numbers."""

import ipaddress
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.conf import settings
from django.db.models import F
from django.http import HttpRequest
from django.utils import timezone

from attest.accounts.actions.tokens import digest
from attest.accounts.models import Attempts
from attest.core.errors import Refused

WINDOW = timedelta(minutes=15)
FOR_AN_ADDRESS = {"password": 10, "code": 10, "mail": 5}
FOR_A_CLIENT = 100
TOO_MANY = "There have been too many attempts. Try again in 15 minutes."


class TooMany(Refused):
    status = 429


def count(request: HttpRequest, kind: str, email: str) -> list[str]:
    """Counts one attempt for the client and one for the address, and returns their keys. Refuses past a limit."""
    limits = {digest(f"{kind} from {client(request)}"): FOR_A_CLIENT, digest(f"{kind} {email}"): FOR_AN_ADDRESS[kind]}
    Attempts.objects.filter(expires_at__lte=timezone.now()).delete()
    for key, limit in limits.items():
        Attempts.objects.get_or_create(key=key, defaults={"expires_at": timezone.now() + WINDOW})
        if not Attempts.objects.filter(key=key, count__lt=limit).update(count=F("count") + 1):
            raise TooMany(TOO_MANY)
    return list(limits)


@contextmanager
def guess(request: HttpRequest, kind: str, email: str) -> Iterator[None]:
    """Counted first, so that guesses sent together cannot all slip through, and taken back unless the block raises."""
    keys = count(request, kind, email)
    yield
    Attempts.objects.filter(key__in=keys).update(count=F("count") - 1)


def client(request: HttpRequest) -> str:
    """Each proxy appends the address that it saw. Whatever stands before those came from the client."""
    forwarded = [hop.strip() for hop in request.headers.get("X-Forwarded-For", "").split(",") if hop.strip()]
    hop = [*forwarded, request.META.get("REMOTE_ADDR", "")][-settings.PROXIES - 1 :][0]
    if ":" not in hop:
        return hop
    try:
        address = ipaddress.IPv6Address(hop)
    except ValueError:
        return hop.rpartition(":")[0]  # some proxies add the port
    # One subscriber holds a whole /64.
    return str(address.ipv4_mapped or address.packed[:8].hex())
