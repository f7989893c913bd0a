"""Checks of a typed password. Wrong ones count towards the limit on attempts."""

from django.contrib import auth
from django.http import HttpRequest

from attest.accounts.auth import throttle
from attest.accounts.models import Person
from attest.core.errors import Refused


def authenticate(request: HttpRequest, email: str, password: str) -> Person:
    """Returns the person whom the address and the password sign in."""
    if not password:
        raise Refused("Enter your password.", "password")

    with throttle.limit_failures(request, "password", email):
        person = auth.authenticate(request, username=email, password=password)
        if not isinstance(person, Person) or person.needs_provider:
            raise Refused("The address or the password is wrong.")
    return person


def check_current(request: HttpRequest, person: Person, password: str) -> None:
    with throttle.limit_failures(request, "password", person.email):
        if not person.check_password(password):
            raise Refused("That is not your present password.", "current")
