"""A form that is sent too late: after its session has ended, or from a page that is older than the last sign-in.

Nothing is done. The person goes back to the form's page, through the sign-in if need be, and is told so there.
"""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.urls import reverse
from django.utils.text import Truncator

from attest.accounts.auth import sessions
from attest.core.redirects import is_local_path
from attest.core.refusals import refuse

MAX_COMMENT_LENGTH = 2_000


class SignInMiddleware(LoginRequiredMiddleware):
    def process_view(
        self, request: HttpRequest, view_func: Callable[..., Any], view_args: Any, view_kwargs: Any
    ) -> HttpResponseBase | None:
        """Django reads the session first, so with a cookie even `/healthz` would need the database."""
        if not getattr(view_func, "login_required", True):
            return None
        return super().process_view(request, view_func, view_args, view_kwargs)

    def handle_no_permission(self, request: HttpRequest, view_func: Callable[..., Any]) -> HttpResponseRedirect:
        """Django would lead back to the form's own address, which may not be a page."""
        if request.method != "POST" or _is_from_script(request):
            return super().handle_no_permission(request, view_func)

        messages.warning(request, "Your session has ended. Sign in to go on.")
        sessions.say_after_sign_in(request, _explain(request, "your session had ended"))
        return redirect_to_login(_find_referring_page(request) or "/")


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Each sign-in changes the CSRF secret, which outdates the forms in every other tab."""
    is_outdated = "csrfmiddlewaretoken" in request.POST and settings.CSRF_COOKIE_NAME in request.COOKIES
    origin = request.headers.get("Origin", settings.BASE_URL)
    if not is_outdated or not _is_this_site(request, origin) or _is_from_script(request):
        advice = f"Open the page again at {settings.BASE_URL}, with cookies allowed, and send it from there."
        return refuse(request, HTTPStatus.FORBIDDEN, f"Nothing was recorded. {advice}")

    messages.warning(request, _explain(request, "that page was opened before the last sign-in"))
    # A form that needs no sign-in is sent to its own page, and a digest's link keeps that out of the Referer.
    view = request.resolver_match.func if request.resolver_match else None
    if not getattr(view, "login_required", True) and request.path != reverse("sign-out"):
        return HttpResponseRedirect(request.get_full_path())
    return HttpResponseRedirect(_find_referring_page(request) or "/")


def _explain(request: HttpRequest, cause: str) -> str:
    text = f"Nothing was recorded, as {cause}. Please do it again."
    # The body of an upload is not read, and another site's words are not repeated.
    is_plain_form = request.content_type == "application/x-www-form-urlencoded"
    if is_plain_form and _is_this_site(request, request.headers.get("Origin", "")) and request.POST.get("comment"):
        text += f" Your comment was: “{Truncator(request.POST['comment']).chars(MAX_COMMENT_LENGTH)}”"
    return text


def _find_referring_page(request: HttpRequest) -> str | None:
    referrer = request.headers.get("Referer", "")
    for origin in _list_own_origins(request):
        path = referrer.removeprefix(origin)
        if referrer.startswith(origin) and is_local_path(path):
            return path
    return None


def _is_this_site(request: HttpRequest, origin: str) -> bool:
    return origin in _list_own_origins(request)


def _list_own_origins(request: HttpRequest) -> list[str]:
    return [settings.BASE_URL, f"{request.scheme}://{request.get_host()}"]


def _is_from_script(request: HttpRequest) -> bool:
    """Such as the policy editor's redrawing, in which the person has sent nothing."""
    return request.headers.get("Sec-Fetch-Dest") == "empty"
