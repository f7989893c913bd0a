"""OpenID Connect: the authorization code flow with PKCE."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.django_client import DjangoOAuth2App, OAuth
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from joserfc.errors import JoseError
from requests import RequestException

from attest.accounts.actions import people
from attest.accounts.auth import admission
from attest.accounts.auth.provider import Provider
from attest.accounts.models import Person
from attest.accounts.names import parse_address
from attest.core.errors import Forbidden, Refused

Claims = Mapping[str, Any]

GOOGLE_ISSUERS = ("https://accounts.google.com", "accounts.google.com")
GMAIL_ENDINGS = ("@gmail.com", "@googlemail.com")

logger = logging.getLogger(__name__)


def start(request: HttpRequest, provider: Provider) -> HttpResponse:
    """Returns the redirect to the provider's sign-in page."""
    callback_url = settings.BASE_URL + reverse("sign-in-return")
    with _open_client(provider) as client:
        response: HttpResponse = client.authorize_redirect(request, callback_url)
    return response


def finish(request: HttpRequest, provider: Provider) -> Person:
    """Checks the provider's answer, and returns the person whom it signs in."""
    with _open_client(provider) as client:
        token = client.authorize_access_token(request)
        if "id_token" not in token:
            raise AuthlibBaseError(description="no ID token came back; the scopes must include openid")

        # Some providers keep the ID token thin, and give the address and the groups only in the user info.
        user_info = {}
        if "userinfo_endpoint" in client.server_metadata:
            user_info = client.userinfo(token=token)

    id_token = token["userinfo"]  # where Authlib puts the ID token's verified claims
    if user_info.get("sub") != id_token["sub"]:
        user_info = {}

    claims = {**user_info, **id_token}
    email = _read_verified_address(id_token, user_info)
    _check_google_account(id_token, email)
    name = str(claims.get("name") or "")[: people.MAX_NAME_LENGTH]

    uses_groups = bool(provider.roles or provider.teams)
    if uses_groups and _are_groups_left_out(claims, provider):
        return admission.admit_with_unknown_groups(email, name)
    groups = _read_groups(claims, provider)
    return admission.admit_by_provider(provider, email, name, groups)


def _are_groups_left_out(claims: Claims, provider: Provider) -> bool:
    """Above 200 groups, Entra ID sends none, and says only that they can be had elsewhere."""
    if claims.get(provider.groups_claim):
        return False
    if provider.groups_claim == "groups" and claims.get("hasgroups") in (True, "true"):
        return True
    return provider.groups_claim in (claims.get("_claim_names") or {})


def _read_groups(claims: Claims, provider: Provider) -> set[str]:
    groups = claims.get(provider.groups_claim) or []
    if not isinstance(groups, list):
        groups = [groups]
    names = {str(group) for group in groups}
    # Keycloak sends paths. `/it` is the group `it`, but `/other/it` is not: anyone who runs `other` could make it.
    return names | {name.removeprefix("/") for name in names}


def _check_google_account(id_token: Claims, email: str) -> None:
    """Google verifies an outside address once, and goes on calling it verified after the mailbox has changed hands."""
    if id_token["iss"] not in GOOGLE_ISSUERS:
        return

    is_workspace_account = bool(id_token.get("hd"))
    if not is_workspace_account and not email.endswith(GMAIL_ENDINGS):
        raise Forbidden(
            f"Google cannot vouch for {email}, because this is a personal Google account with an outside address. "
            "Use your organisation's Google Workspace account, or ask an admin for a sign-in link."
        )


def _read_verified_address(id_token: Claims, user_info: Claims) -> str:
    for claims in (id_token, user_info):
        email = claims.get("email")
        # Entra ID says `xms_edov` where others say `email_verified`.
        is_verified = claims.get("email_verified", claims.get("xms_edov")) in (True, "true")
        if not email or not is_verified:
            continue

        # Only the case of ASCII letters may differ: any looser reading could turn one mailbox into another.
        address = parse_address(email)
        if address.encode() == email.encode().lower():
            return address
    raise Forbidden("Your identity provider did not give a verified e-mail address. Ask an admin to look into it.")


@contextmanager
def _open_client(provider: Provider) -> Iterator[DjangoOAuth2App]:
    """Yields Authlib's client, and turns its failures into refusals."""
    try:
        yield OAuth().register(
            "provider",
            client_id=provider.client_id,
            client_secret=provider.client_secret or None,
            server_metadata_url=provider.metadata_url,
            client_kwargs={"scope": provider.scopes, "code_challenge_method": "S256", "default_timeout": 10},
        )
    except (AuthlibBaseError, JoseError, RequestException) as error:
        logger.warning("Sign-in by OpenID Connect failed: %r", str(error)[:500])
        problem = "cannot be reached" if isinstance(error, RequestException) else "did not sign you in"
        raise Refused(f"Your identity provider {problem}. Try again; if it goes on, tell an admin.") from None
