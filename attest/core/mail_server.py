"""Reads ATTEST_EMAIL_URL. The settings import this, so it must not need them."""

from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

SCHEMES = ("smtp", "smtp+tls", "smtp+ssl", "smtps", "consolemail")
IMPLICIT_TLS_PORT = 465
BAD_ADDRESS = (
    "ATTEST_EMAIL_URL must look like smtp+tls://USER:PASSWORD@HOST:587. "
    "In a user or a password, write / as %2F, ? as %3F, # as %23, [ as %5B and ] as %5D."
)


def parse_url(url: str) -> dict[str, Any]:
    """Returns Django's mail settings by name. No error repeats the URL, which may hold a password."""
    if url.partition(":")[0].lower() not in SCHEMES:
        raise ImproperlyConfigured("ATTEST_EMAIL_URL must start with smtp://, smtp+tls:// or smtp+ssl://.")
    try:
        config: dict[str, Any] = environ.Env.email_url_config(url)
    except ValueError:
        raise ImproperlyConfigured(BAD_ADDRESS) from None
    if urlsplit(url).scheme == "consolemail":
        config["EMAIL_BACKEND"] = "attest.core.console_mail.EmailBackend"
    elif not config["EMAIL_HOST"]:
        raise ImproperlyConfigured(BAD_ADDRESS)

    # To django-environ `smtps://` means STARTTLS, whose greeting never comes on this port.
    uses_starttls = config.get("EMAIL_USE_TLS", False)
    if uses_starttls and config["EMAIL_PORT"] == IMPLICIT_TLS_PORT:
        return config | {"EMAIL_USE_TLS": False, "EMAIL_USE_SSL": True}
    return {"EMAIL_USE_TLS": False, "EMAIL_USE_SSL": False} | config
