"""Whether there is an admin, and a way for everyone else to sign in."""

import httpx
import msgspec
from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from attest.accounts import ownership
from attest.accounts.auth import overage
from attest.accounts.auth.provider import Provider
from attest.accounts.names import parse_owner
from attest.accounts.selectors import active_admins
from attest.doctor.findings import TIMEOUT_SECONDS, Finding, failed, ok, warning


class ProviderMetadata(msgspec.Struct, frozen=True):
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str


class TokenError(msgspec.Struct, frozen=True):
    error: str


def check_people() -> Finding:
    if not active_admins().exists():
        return failed("There is no admin. Run `attest user add ADDRESS --role admin` and `attest user link ADDRESS`.")

    overages = overage.list_warnings(timezone.now())
    if overages:
        return warning(" ".join(overages))

    if settings.FALLBACK_OWNER and not ownership.people_behind(parse_owner(settings.FALLBACK_OWNER)):
        return warning(
            f"ATTEST_FALLBACK_OWNER is {settings.FALLBACK_OWNER}, for which nobody answers, so the admins stand in. "
            "Name an active person, or give that team a member."
        )

    if settings.OIDC:
        return ok(f"There is an admin, and people are offered {settings.OIDC.name}.")
    if settings.EMAIL_URL:
        return ok("There is an admin, and people are offered a password or an e-mailed code.")
    return warning(
        "Someone without a password can sign in only with a link from an admin. "
        "Set ATTEST_EMAIL_URL for e-mailed codes, or ATTEST_OIDC_ISSUER for single sign-on."
    )


def check_provider(provider: Provider) -> Finding:
    """Reads the provider's settings, and offers it a made-up code to see whether it knows the client."""
    callback_url = settings.BASE_URL + reverse("sign-in-return")
    try:
        with httpx.Client(timeout=TIMEOUT_SECONDS) as client:
            response = client.get(provider.metadata_url, follow_redirects=True).raise_for_status()
            metadata = msgspec.json.decode(response.content, type=ProviderMetadata)
            is_refused = _refuses_client(client, metadata, provider, callback_url)
    except (httpx.HTTPStatusError, msgspec.DecodeError, UnicodeError):
        return failed(f"There is no OpenID Connect provider at {provider.metadata_url}. Check ATTEST_OIDC_ISSUER.")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = str(error) or type(error).__name__
        return failed(f"{provider.issuer} cannot be reached ({cause}). Check ATTEST_OIDC_ISSUER and the firewall.")

    if is_refused:
        return failed(
            "The provider does not accept ATTEST_OIDC_CLIENT_ID with ATTEST_OIDC_CLIENT_SECRET. "
            "Copy both from its registration, where the secret may have expired."
        )
    return ok(f"The provider answers. Only a real sign-in shows that it knows the client and {callback_url}.")


def _refuses_client(client: httpx.Client, metadata: ProviderMetadata, provider: Provider, callback_url: str) -> bool:
    """Some providers look at the code before the client, so false does not mean that the secret is right."""
    form = {"grant_type": "authorization_code", "code": "attest-doctor", "redirect_uri": callback_url}
    if provider.client_secret:
        response = client.post(metadata.token_endpoint, data=form, auth=(provider.client_id, provider.client_secret))
    else:
        response = client.post(metadata.token_endpoint, data=form | {"client_id": provider.client_id})

    try:
        error = msgspec.json.decode(response.content, type=TokenError).error
    except (msgspec.DecodeError, UnicodeError):
        return response.status_code == httpx.codes.UNAUTHORIZED
    return error in ("invalid_client", "unauthorized_client")
