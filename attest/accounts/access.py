"""Who may open a page. Every page needs a sign-in unless it is marked `login_not_required`."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest
from django.http.response import HttpResponseBase

from attest.accounts.models import Person, Role
from attest.core.errors import Forbidden

View = Callable[..., HttpResponseBase]


class SignedIn(HttpRequest):
    """The type of a request to a page that needs a sign-in."""

    user: Person


def only(*roles: Role) -> Callable[[View], View]:
    def guard(view: View) -> View:
        @wraps(view)
        def guarded(request: SignedIn, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if request.user.role not in roles:
                raise Forbidden(f"This page is for {' and '.join(f'{role}s' for role in roles)}.")
            return view(request, *args, **kwargs)

        return guarded

    return guard


for_admins = only(Role.ADMIN)
for_auditors = only(Role.AUDITOR, Role.ADMIN)
