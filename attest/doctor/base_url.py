"""Whether the base URL leads to this installation, and its proxy passes on what Attest needs."""

from urllib.parse import urlsplit

import httpx
import msgspec
from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac

from attest.accounts.auth.throttle import list_forwarded_addresses
from attest.core.loopback import is_loopback
from attest.doctor.findings import TIMEOUT_SECONDS, Finding, failed, ok, warning


class Echo(msgspec.Struct, frozen=True):
    """What the server saw of the doctor's request."""

    knows_key: bool  # the request was signed with the server's own secret key
    forwarded_addresses: int  # in X-Forwarded-For


def check() -> Finding:
    url = settings.BASE_URL
    try:
        # Not through `core.outgoing`: the operator chose this address, and it is often a private one.
        response = httpx.get(url + reverse("doctor-echo"), params={"key": _make_proof()}, timeout=TIMEOUT_SECONDS)
    except httpx.HTTPError as error:
        return failed(
            f"{url} cannot be reached from this machine ({error or type(error).__name__}). "
            "Check that `attest serve` and its proxy run, and that ATTEST_BASE_URL is their address."
        )

    if response.is_redirect:
        return _explain_redirect(response)
    if response.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
        return warning(
            f"{url} answered {response.status_code}, so a proxy asks for a sign-in of its own. "
            "Retrievers and the links in digests have to get past it."
        )

    try:
        echo = msgspec.json.decode(response.content, type=Echo)
    except (msgspec.DecodeError, UnicodeError):
        return failed(
            f"{url} answered {response.status_code}, but not as this version of Attest does. "
            "Check ATTEST_BASE_URL, and that the proxy reaches `attest serve`."
        )
    return _judge(echo)


def describe_request(request: HttpRequest) -> Echo:
    """The server's side of `check`."""
    return Echo(
        knows_key=constant_time_compare(request.GET.get("key", ""), _make_proof()),
        forwarded_addresses=len(list_forwarded_addresses(request)),
    )


def _make_proof() -> str:
    return salted_hmac("attest.doctor", "", algorithm="sha256").hexdigest()


def _explain_redirect(response: httpx.Response) -> Finding:
    target = response.url.join(response.headers["Location"])
    if target == response.url:
        return failed(f"{settings.BASE_URL} redirects to itself. Have the proxy set X-Forwarded-Proto to https.")

    return failed(
        f"{settings.BASE_URL} redirects to {target.scheme}://{target.netloc.decode()}{target.path}. "
        "Set ATTEST_BASE_URL to the address that people use, with no sign-in in front of it."
    )


def _judge(echo: Echo) -> Finding:
    url = settings.BASE_URL
    if not echo.knows_key:
        return failed(f"{url} leads to an Attest with another secret key. Check ATTEST_BASE_URL and ATTEST_SECRET_KEY.")

    if echo.forwarded_addresses < settings.PROXIES:
        return warning(
            f"{url} leads here, but X-Forwarded-For names fewer proxies than ATTEST_PROXIES, so a client can evade "
            "its limit on attempts to sign in. Have each proxy append to that header, or lower the setting."
        )
    if echo.forwarded_addresses > settings.PROXIES:
        return warning(
            f"{url} leads here, but all clients share one limit on attempts to sign in. "
            f"Set ATTEST_PROXIES to {echo.forwarded_addresses}, the number of proxies that this request passed."
        )

    if is_loopback(url):
        if settings.EMAIL_URL:
            return warning(f"Links in mail lead to {url}, which works only on this machine. Set ATTEST_BASE_URL.")
    elif urlsplit(url).scheme == "http":
        return warning(f"{url} leads here, but passwords travel unencrypted. Put a proxy with https in front.")
    return ok(f"{url} leads to this installation.")
