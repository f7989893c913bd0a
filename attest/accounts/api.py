"""Who may call the API: a view names its `scope`, and a bearer token must hold it."""

from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from attest.accounts.hashing import hash_secret
from attest.accounts.models import Person, Token
from attest.accounts.selectors import usable_tokens


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Person | None, Token]:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            token = self.find(hash_secret(secret.strip()))
            if token:
                return token.person, token
        raise AuthenticationFailed("Send a valid token as `Authorization: Bearer TOKEN`.")

    def find(self, digest: str) -> Token | None:
        return usable_tokens().filter(digest=digest).first()

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class HasScope(BasePermission):
    def has_permission(self, request: Request, view: object) -> bool:
        scope = view.scope  # type: ignore[attr-defined]
        if not get_token(request).allows(scope):
            raise PermissionDenied(f"This token lacks the scope {scope}.")
        return True


def get_token(request: Request) -> Token:
    """Returns the token of an authenticated request."""
    assert isinstance(request.auth, Token)
    return request.auth
