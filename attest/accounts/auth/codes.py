"""Sign-in by a code that is e-mailed, and typed into the browser that asked for it."""

import logging
import secrets
import threading
import time

from django.conf import settings
from django.core.mail import send_mail
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils.crypto import constant_time_compare, salted_hmac

from attest.accounts.auth import admission, throttle
from attest.accounts.models import Person
from attest.core.errors import Refused

MINUTES = 15
LETTERS = "BCDFGHJKLMNPQRSTVWXZ"  # none looks like another, and they spell no words
logger = logging.getLogger(__name__)


def send(request: HttpRequest, email: str) -> None:
    """Looks the same from outside, and takes as long, whether or not the address is known."""
    throttle.count(request, "mail", email)
    code = "-".join("".join(secrets.choice(LETTERS) for _ in range(4)) for _ in range(2))
    request.session["code"] = {"email": email, "seal": _seal(code), "until": time.time() + MINUTES * 60}
    if admission.may_use_code(email):
        threading.Thread(target=_mail, args=(email, code)).start()


def awaited(request: HttpRequest) -> str | None:
    """The address that this browser last asked for a code for."""
    email: str | None = request.session.get("code", {}).get("email")
    return email


def redeem(request: HttpRequest, typed: str) -> Person:
    asked = request.session["code"]
    with throttle.guess(request, "code", asked["email"]):
        if time.time() > asked["until"] or not constant_time_compare(_seal(typed), asked["seal"]):
            raise Refused("That code is wrong or has expired.", "code")
    del request.session["code"]
    return admission.by_code(asked["email"])


def _seal(code: str) -> str:
    return salted_hmac(__name__, "".join(filter(str.isalpha, code.upper())), algorithm="sha256").hexdigest()


def _mail(email: str, code: str) -> None:
    text = render_to_string("accounts/code.txt", {"code": code, "minutes": MINUTES, "site": settings.BASE_URL})
    try:
        send_mail("Your sign-in code for Attest", text, None, [email])
    except (OSError, ValueError) as error:
        logger.error("The sign-in code for %s could not be sent: %s", email, error)
