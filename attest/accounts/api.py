"""Who may call the API: a view names its `scope`, and a bearer token must hold it."""

from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, PermissionDenied
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from attest.accounts.actions import tokens
from attest.accounts.models import Person, Token


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Person | None, Token]:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not (token := self.find(tokens.digest(secret.strip()))):
            raise AuthenticationFailed("Send a valid token as `Authorization: Bearer TOKEN`.")
        return token.person, token

    def find(self, digest: str) -> Token | None:
        return tokens.usable().filter(digest=digest).first()

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class HasScope(BasePermission):
    def has_permission(self, request: Request, view: object) -> bool:
        if not token_of(request).allows(scope := view.scope):  # type: ignore[attr-defined]
            raise PermissionDenied(f"This token lacks the scope {scope}.")
        return True


def token_of(request: Request) -> Token:
    assert isinstance(request.auth, Token)
    return request.auth
