"""The OpenID Connect provider's settings, checked at start-up."""

from collections.abc import Callable
from typing import Any, Literal
from urllib.parse import urlsplit

import msgspec
from django.core.exceptions import ImproperlyConfigured
from msgspec.structs import FieldInfo

from attest.accounts.names import parse_team_name
from attest.core.errors import Refused
from attest.core.loopback import is_loopback


class Provider(msgspec.Struct, frozen=True, kw_only=True):
    """Each field comes from the variable of its name: `client_id` from ATTEST_OIDC_CLIENT_ID."""

    issuer: str
    client_id: str
    client_secret: str = ""
    name: str = "single sign-on"
    scopes: str = "openid email profile"
    groups_claim: str = "groups"
    roles: dict[str, Literal["admin", "auditor", "member"]] = {}
    teams: dict[str, str] = {}
    only: bool = False

    @property
    def metadata_url(self) -> str:
        return f"{self.issuer.rstrip('/')}/.well-known/openid-configuration"


def read_provider(env: Callable[[str], str]) -> Provider | None:
    """Reads the provider from the environment. Returns None if none of its variables is set."""
    values = _read_variables(env)
    if not values:
        return None
    if "issuer" not in values or "client_id" not in values:
        raise ImproperlyConfigured("OpenID Connect needs both ATTEST_OIDC_ISSUER and ATTEST_OIDC_CLIENT_ID.")

    issuer = values["issuer"]
    if urlsplit(issuer).scheme != "https" and not is_loopback(issuer):
        raise ImproperlyConfigured("ATTEST_OIDC_ISSUER must start with https://.")
    return Provider(**values)


def _read_variables(env: Callable[[str], str]) -> dict[str, Any]:
    values = {}
    for field in msgspec.structs.fields(Provider):
        variable = f"OIDC_{field.name.upper()}"
        text = env(variable)
        if not text:
            continue

        try:
            values[field.name] = _parse_value(field, text)
        except (msgspec.DecodeError, Refused) as error:
            raise ImproperlyConfigured(f"ATTEST_{variable} cannot be read: {error}") from None
    return values


def _parse_value(field: FieldInfo, text: str) -> Any:
    is_json = field.name in ("roles", "teams")
    raw = msgspec.json.decode(text) if is_json else text
    value = msgspec.convert(raw, field.type, strict=False)

    if field.name == "teams":
        return {group: parse_team_name(team) for group, team in value.items()}
    return value
