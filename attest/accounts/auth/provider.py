"""The OpenID Connect provider's settings, checked at start-up."""

from collections.abc import Callable
from typing import Any, Literal
from urllib.parse import urlsplit

import msgspec
from django.core.exceptions import ImproperlyConfigured

from attest.accounts.names import team_name
from attest.core.errors import Refused


class Provider(msgspec.Struct, frozen=True, kw_only=True):
    issuer: str
    client_id: str
    client_secret: str = ""
    name: str = "single sign-on"
    scopes: str = "openid email profile"
    groups_claim: str = "groups"
    roles: dict[str, Literal["admin", "auditor", "member"]] = {}
    teams: dict[str, str] = {}
    only: bool = False


def configured(env: Callable[[str], str]) -> Provider | None:
    """Each field comes from the variable of its name: `client_id` from ATTEST_OIDC_CLIENT_ID."""
    given: dict[str, Any] = {}
    for field in msgspec.structs.fields(Provider):
        if text := env(variable := f"OIDC_{field.name.upper()}"):
            try:
                value = msgspec.json.decode(text) if field.name in ("roles", "teams") else text
                given[field.name] = msgspec.convert(value, field.type, strict=False)
                if field.name == "teams":
                    given["teams"] = {group: team_name(team) for group, team in given["teams"].items()}
            except (msgspec.DecodeError, Refused) as error:
                raise ImproperlyConfigured(f"ATTEST_{variable} cannot be read: {error}") from None
    if not given:
        return None
    if not given.keys() >= {"issuer", "client_id"}:
        raise ImproperlyConfigured("OpenID Connect needs both ATTEST_OIDC_ISSUER and ATTEST_OIDC_CLIENT_ID.")
    issuer = urlsplit(given["issuer"])
    if issuer.scheme != "https" and issuer.hostname not in ("localhost", "127.0.0.1", "::1"):
        raise ImproperlyConfigured("ATTEST_OIDC_ISSUER must start with https://.")
    return Provider(**given)
