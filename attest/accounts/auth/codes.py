"""Sign-in by a code that is e-mailed, and typed into the browser that asked for it."""

import logging
import secrets
import threading
import time

from django.conf import settings
from django.core.mail import send_mail
from django.db import connection
from django.dispatch import Signal
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils.crypto import constant_time_compare, salted_hmac

from attest.accounts.auth import admission, throttle
from attest.accounts.models import Person
from attest.core.clock import horizon
from attest.core.errors import Refused

LIFETIME_MINUTES = 15
ALPHABET = "BCDFGHJKLMNPQRSTVWXZ"  # no letter looks like another, and they spell no words
SUBJECT = "Your sign-in code for Attest"

# Sent with `email` and `error`. Whoever asked for the code must not learn of it, but admins must.
not_sent = Signal()

logger = logging.getLogger(__name__)


def send(request: HttpRequest, email: str) -> None:
    """Looks the same from outside, and takes as long, whether or not the address is known."""
    throttle.count_attempt(request, "mail", email)

    code = _generate_code()
    expires_at = time.time() + LIFETIME_MINUTES * 60
    request.session["code"] = {"email": email, "seal": _hash_code(code), "until": expires_at}

    if admission.may_use_code(email):
        threading.Thread(target=_mail_code, args=(email, code)).start()


def get_pending_email(request: HttpRequest) -> str | None:
    """Returns the address for which this browser last asked for a code."""
    pending: dict[str, str] = request.session.get("code", {})
    return pending.get("email")


def redeem(request: HttpRequest, code: str) -> Person:
    """Checks the code that was typed, and returns the person whom it signs in."""
    pending = request.session["code"]
    with throttle.limit_failures(request, "code", pending["email"]):
        has_expired = not time.time() <= pending["until"] <= horizon().timestamp()
        if has_expired or not constant_time_compare(_hash_code(code), pending["seal"]):
            raise Refused("That code is wrong or has expired.", "code")

    del request.session["code"]
    return admission.admit_by_code(pending["email"])


def _generate_code() -> str:
    code = "".join(secrets.choice(ALPHABET) for _ in range(8))
    return f"{code[:4]}-{code[4:]}"


def _hash_code(code: str) -> str:
    """Case, spaces and hyphens make no difference."""
    normalized = "".join(character for character in code.upper() if character.isalpha())
    return salted_hmac(__name__, normalized, algorithm="sha256").hexdigest()


def _mail_code(email: str, code: str) -> None:
    context = {"code": code, "minutes": LIFETIME_MINUTES, "site": settings.BASE_URL}
    text = render_to_string("accounts/code.txt", context)
    try:
        send_mail(SUBJECT, text, from_email=None, recipient_list=[email])
    except (OSError, ValueError) as error:
        logger.error("The sign-in code for %s could not be sent: %s", email, error)
        not_sent.send(sender=None, email=email, error=error)
    finally:
        connection.close()  # this thread's own
