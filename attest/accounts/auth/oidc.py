"""OpenID Connect: the authorization code flow with PKCE. Authlib is slow to import, so only its routes load this."""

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
from attest.accounts.names import address
from attest.core.errors import Forbidden, Refused

logger = logging.getLogger(__name__)


def start(request: HttpRequest, provider: Provider) -> HttpResponse:
    with _client(provider) as client:
        response: HttpResponse = client.authorize_redirect(request, settings.BASE_URL + reverse("sign-in-return"))
    return response


def finish(request: HttpRequest, provider: Provider) -> Person:
    with _client(provider) as client:
        token = client.authorize_access_token(request)
        if "id_token" not in token:
            raise AuthlibBaseError(description="no ID token came back; the scopes must include openid")
        # Some providers keep the ID token thin, and give the address and the groups only here.
        more = client.userinfo(token=token) if "userinfo_endpoint" in client.server_metadata else {}
    signed = token["userinfo"]
    more = more if more.get("sub") == signed["sub"] else {}
    claims = {**more, **signed}
    groups = claims.get(provider.groups_claim) or []
    name = str(claims.get("name") or "")[: people.MAX_NAME_LENGTH]
    listed = groups if isinstance(groups, list) else [groups]
    return admission.by_provider(provider, _verified_address(signed, more), name, set(map(str, listed)))


def _verified_address(*sources: Mapping[str, Any]) -> str:
    """Entra ID says `xms_edov` where others say `email_verified`."""
    for claims in sources:
        verified = claims.get("email_verified", claims.get("xms_edov")) in (True, "true")
        # Only the case of ASCII letters may differ: any looser reading could turn one mailbox into another.
        if verified and (email := claims.get("email")) and address(email).encode() == email.encode().lower():
            return address(email)
    raise Forbidden("Your identity provider did not give a verified e-mail address. Ask an admin to look into it.")


@contextmanager
def _client(provider: Provider) -> Iterator[DjangoOAuth2App]:
    try:
        yield OAuth().register(
            "provider",
            client_id=provider.client_id,
            client_secret=provider.client_secret or None,
            server_metadata_url=f"{provider.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={"scope": provider.scopes, "code_challenge_method": "S256", "default_timeout": 10},
        )
    except (AuthlibBaseError, JoseError, RequestException) as error:
        logger.warning("Sign-in by OpenID Connect failed: %r", str(error)[:500])
        what = "cannot be reached" if isinstance(error, RequestException) else "did not sign you in"
        raise Refused(f"Your identity provider {what}. Try again; if it goes on, tell an admin.") from None
