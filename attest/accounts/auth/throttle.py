"""Limits on attempts to sign in, and on flags. They are counted in the database, which every worker shares."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from ipaddress import IPv6Address

from django.conf import settings
from django.db.models import F
from django.http import HttpRequest
from django.utils import timezone

from attest.accounts.hashing import hash_secret
from attest.accounts.models import Attempts
from attest.core.clock import horizon
from attest.core.errors import TooManyRequests

WINDOW = timedelta(minutes=15)
LIMITS_PER_EMAIL = {"password": 10, "code": 10, "mail": 5}
LIMIT_PER_CLIENT = 100
TOO_MANY_ATTEMPTS = "There have been too many attempts."


def count_use(name: str, *, limit: int, window: timedelta, refusal: str) -> str:
    """Counts one use of whatever the name stands for, and returns its key. Refuses past the limit."""
    now = timezone.now()
    Attempts.objects.filter(expires_at__lte=now).delete()

    key = hash_secret(name)
    Attempts.objects.filter(key=key, expires_at__gt=horizon() + window).delete()
    attempts, _ = Attempts.objects.get_or_create(key=key, defaults={"expires_at": now + window})
    updated = Attempts.objects.filter(key=key, count__lt=limit).update(count=F("count") + 1)
    if not updated:
        raise TooManyRequests(refusal, wait=attempts.expires_at - now)
    return key


def count_attempt(request: HttpRequest, kind: str, email: str) -> list[str]:
    """Counts one attempt for the client and one for the address, and returns their keys. Refuses past a limit."""
    client = identify_client(request)
    client_key = count_use(f"{kind} from {client}", limit=LIMIT_PER_CLIENT, window=WINDOW, refusal=TOO_MANY_ATTEMPTS)
    email_key = count_use(f"{kind} {email}", limit=LIMITS_PER_EMAIL[kind], window=WINDOW, refusal=TOO_MANY_ATTEMPTS)
    return [client_key, email_key]


@contextmanager
def limit_failures(request: HttpRequest, kind: str, email: str) -> Iterator[None]:
    """Counts an attempt, and takes it back unless the block raises.

    It is counted first so that guesses sent together cannot all slip through.
    """
    keys = count_attempt(request, kind, email)
    yield
    Attempts.objects.filter(key__in=keys).update(count=F("count") - 1)


def identify_client(request: HttpRequest) -> str:
    """Returns the client's IPv4 address, or its IPv6 network: one subscriber holds a whole /64."""
    address = _get_remote_address(request)
    if ":" not in address:
        return address

    try:
        ipv6 = IPv6Address(address)
    except ValueError:
        return address.rpartition(":")[0]  # some proxies add the port

    if ipv6.ipv4_mapped:
        return str(ipv6.ipv4_mapped)
    return ipv6.packed[:8].hex()


def list_forwarded_addresses(request: HttpRequest) -> list[str]:
    forwarded = request.headers.get("X-Forwarded-For", "").split(",")
    return [address.strip() for address in forwarded if address.strip()]


def _get_remote_address(request: HttpRequest) -> str:
    """Each proxy appends the address that it saw. Whatever stands before those came from the client."""
    hops = [*list_forwarded_addresses(request), request.META.get("REMOTE_ADDR", "")]
    trusted_hops = hops[-(settings.PROXIES + 1) :]
    return trusted_hops[0]
