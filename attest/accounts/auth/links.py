"""One-time links: one signs a person in, another creates the first admin. Looking at a link does not spend it."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from attest.accounts.actions import people
from attest.accounts.hashing import hash_secret
from attest.accounts.models import Person, Role, SignInLink
from attest.accounts.selectors import active_admins, find_account, get_active_person
from attest.core.clock import is_ahead
from attest.core.errors import Gone
from attest.history.events import Actor
from attest.history.log import writing

LIFETIME = timedelta(minutes=15)
FIRST_ADMIN_LIFETIME = timedelta(days=1)
USED_OR_EXPIRED = "This link has been used or has expired."


def create_for_person(person: Person, *, actor: Actor) -> str:
    """Returns a new sign-in link. Whoever holds it can act as the person, so the log says who made it."""
    with writing(actor) as write:
        person = get_active_person(person.email)
        write.record("sign_in_link_made", subject=person.email)
        return _create_link(person, LIFETIME, created_by=find_account(actor))


def create_for_first_admin() -> str | None:
    """Returns a new link that creates the first admin, or None once there is an admin."""
    if active_admins().exists():
        return None
    return _create_link(None, FIRST_ADMIN_LIFETIME)


def get_usable(secret: str) -> SignInLink:
    link = SignInLink.objects.filter(digest=hash_secret(secret), expires_at__gt=timezone.now()).first()
    if link is None or is_ahead(link.expires_at):
        raise Gone(USED_OR_EXPIRED)
    if link.person is None and active_admins().exists():
        raise Gone(USED_OR_EXPIRED)
    return link


def spend(link: SignInLink) -> None:
    """Of two presses at once, one deletes the row and the other is refused."""
    deleted, _ = SignInLink.objects.filter(digest=link.digest).delete()
    if not deleted:
        raise Gone(USED_OR_EXPIRED)


@transaction.atomic
def create_first_admin(secret: str, email: str, name: str, password: str = "") -> Person:
    actor = Actor(via="web", name="Set-up link")
    with writing(actor):
        # Under the lock, so that two links cannot each make a first admin.
        spend(get_usable(secret))

    admin = people.add(email, Role.ADMIN, name, actor=actor)
    if password:
        people.set_password(admin, password, actor=actor)
    return admin


def _create_link(person: Person | None, lifetime: timedelta, created_by: Person | None = None) -> str:
    secret = secrets.token_hex(20)
    expires_at = timezone.now() + lifetime
    SignInLink.objects.create(digest=hash_secret(secret), person=person, created_by=created_by, expires_at=expires_at)
    return settings.BASE_URL + reverse("sign-in-link", args=[secret])
