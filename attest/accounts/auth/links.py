"""One-time links: one signs a person in, another creates the first admin. Looking at a link does not spend it."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from attest.accounts.actions import people
from attest.accounts.actions.tokens import digest
from attest.accounts.models import Person, Role, SignInLink
from attest.core.errors import Gone
from attest.history.events import Actor
from attest.history.log import writing

LIFETIME = timedelta(minutes=15)
FIRST_ADMIN_LIFETIME = timedelta(days=1)
DEAD = "This link has been used or has expired."


def for_person(person: Person, *, actor: Actor) -> str:
    """Whoever holds the link can act as the person, so the log says who made it."""
    with writing(actor) as write:
        write.record("sign_in_link_made", subject=person.email)
        return _make(people.active(person.email), LIFETIME)


def for_first_admin() -> str | None:
    """None once there is an admin."""
    return None if people.admins().exists() else _make(None, FIRST_ADMIN_LIFETIME)


def find(secret: str) -> SignInLink:
    link = SignInLink.objects.filter(digest=digest(secret), expires_at__gt=timezone.now()).first()
    if not link or (not link.person and people.admins().exists()):
        raise Gone(DEAD)
    return link


def spend(link: SignInLink) -> None:
    """Of two presses at once, one deletes the row and the other is refused."""
    if not SignInLink.objects.filter(digest=link.digest).delete()[0]:
        raise Gone(DEAD)


@transaction.atomic
def create_first_admin(secret: str, email: str, name: str, password: str = "") -> Person:
    actor = Actor(via="web", name="Set-up link")
    with writing(actor):
        # Under the lock, so that two links cannot each make a first admin.
        spend(find(secret))
    admin = people.add(email, Role.ADMIN, name, actor=actor)
    if password:
        people.set_password(admin, password, actor=actor)
    return admin


def _make(person: Person | None, lifetime: timedelta) -> str:
    secret = secrets.token_hex(20)
    SignInLink.objects.create(digest=digest(secret), person=person, expires_at=timezone.now() + lifetime)
    return settings.BASE_URL + reverse("sign-in-link", args=[secret])
