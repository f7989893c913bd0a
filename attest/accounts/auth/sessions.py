"""Starts a session, and tells how fresh it is."""

import time

from django.contrib import auth
from django.http import HttpRequest

from attest.accounts.models import Person

RECENT_SECONDS = 15 * 60


def start(request: HttpRequest, person: Person) -> None:
    auth.login(request, person)
    request.session["signed_in_at"] = time.time()


def is_recent(request: HttpRequest) -> bool:
    signed_in_at: float = request.session.get("signed_in_at", 0)
    return time.time() < signed_in_at + RECENT_SECONDS
