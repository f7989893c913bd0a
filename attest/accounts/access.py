"""Who may open a page. Every page needs a sign-in unless it is marked `login_not_required`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest
from django.http.response import HttpResponseBase

from attest.accounts.models import Person, Role
from attest.core.errors import Forbidden

View = Callable[..., HttpResponseBase]


class SignedInRequest(HttpRequest):
    """The type of a request to a page that needs a sign-in."""

    user: Person


def role_required(*roles: Role) -> Callable[[View], View]:
    """Returns a view decorator that refuses anyone who has none of these roles."""
    audience = " and ".join(f"{role}s" for role in roles)

    def decorator(view: View) -> View:
        @wraps(view)
        def wrapper(request: SignedInRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if request.user.role not in roles:
                raise Forbidden(f"This page is for {audience}.")
            return view(request, *args, **kwargs)

        return wrapper

    return decorator


for_admins = role_required(Role.ADMIN)
for_auditors = role_required(Role.AUDITOR, Role.ADMIN)
