"""Starts a session, and tells how fresh it is."""

import time

from django.contrib import auth, messages
from django.http import HttpRequest

from attest.accounts.models import Person
from attest.core.clock import horizon

RECENT_SECONDS = 15 * 60
MESSAGE_SESSION_KEY = "say_after_sign_in"


def start(request: HttpRequest, person: Person) -> None:
    auth.login(request, person)
    request.session["signed_in_at"] = time.time()
    if MESSAGE_SESSION_KEY in request.session:
        messages.warning(request, request.session.pop(MESSAGE_SESSION_KEY))


def say_after_sign_in(request: HttpRequest, message: str) -> None:
    """An ordinary message would be used up by the sign-in page."""
    request.session[MESSAGE_SESSION_KEY] = message


def is_recent(request: HttpRequest) -> bool:
    signed_in_at: float = request.session.get("signed_in_at", 0)
    return time.time() - RECENT_SECONDS < signed_in_at <= horizon().timestamp()
