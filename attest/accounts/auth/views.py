"""The pages that sign people in: by password, e-mailed code, identity provider or one-time link."""

from datetime import timedelta

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import NON_FIELD_ERRORS
from django.forms import Form
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render, resolve_url
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from attest.accounts.auth import codes, links, passwords, sessions
from attest.accounts.auth.provider import Provider
from attest.accounts.forms import CodeForm, FirstAdminForm, SignInForm
from attest.accounts.names import parse_address
from attest.accounts.selectors import active_admins
from attest.core.errors import Gone, NotFound, Refused, TooManyRequests
from attest.core.forms import show_refusals_on
from attest.core.redirects import is_local_path

# Groups are read at sign-in only, so someone who has left one keeps its access for up to this long.
PROVIDER_SESSION_LIFETIME = timedelta(hours=12)
NEXT_PATH_SESSION_KEY = "onward"


@login_not_required
@never_cache
def sign_in(request: HttpRequest) -> HttpResponse:
    next_path = _get_next_path(request)
    if request.user.is_authenticated and request.method != "POST":
        return HttpResponseRedirect(next_path)

    offers_password = not (settings.OIDC and settings.OIDC.only)
    offers_code = bool(settings.EMAIL_URL)
    form = SignInForm(request.POST or None)

    if offers_password and form.is_valid():
        with show_refusals_on(form):
            email = parse_address(form.cleaned_data["email"])
            password = form.cleaned_data["password"]

            if offers_code and ("by_code" in request.POST or not password):
                codes.send(request, email)
                request.session[NEXT_PATH_SESSION_KEY] = next_path
                return redirect("sign-in-code")

            person = passwords.authenticate(request, email, password)
            sessions.start(request, person)
            return HttpResponseRedirect(next_path)

    context = {
        "form": form,
        "next_path": next_path,
        "offers_password": offers_password,
        "offers_code": offers_code,
        "provider_name": settings.OIDC.name if settings.OIDC else "",
        "has_admin": active_admins().exists(),
    }
    return render(request, "accounts/sign_in.html", context, status=_get_status(form))


@login_not_required
@never_cache
def sign_in_by_code(request: HttpRequest) -> HttpResponse:
    email = codes.get_pending_email(request)
    if not email:
        return redirect("sign-in")

    next_path = request.session[NEXT_PATH_SESSION_KEY]
    form = CodeForm(request.POST or None)
    if form.is_valid():
        with show_refusals_on(form):
            person = codes.redeem(request, form.cleaned_data["code"])
            sessions.start(request, person)
            return HttpResponseRedirect(next_path)

    context = {"form": form, "email": email, "minutes": codes.LIFETIME_MINUTES, "next_path": next_path}
    return render(request, "accounts/code.html", context, status=_get_status(form))


@login_not_required
@never_cache
def sign_in_by_link(request: HttpRequest, secret: str) -> HttpResponse:
    try:
        link = links.get_usable(secret)
    except Gone:
        return render(request, "accounts/link_gone.html", status=410)

    if link.person is None:
        return _create_first_admin(request, secret)

    if request.method == "POST":
        links.spend(link)
        sessions.start(request, link.person)
        return HttpResponseRedirect(_get_next_path(request))
    return render(request, "accounts/link.html", {"person": link.person})


def _create_first_admin(request: HttpRequest, secret: str) -> HttpResponse:
    form = FirstAdminForm(request.POST or None)
    if form.is_valid():
        with show_refusals_on(form):
            admin = links.create_first_admin(secret, **form.cleaned_data)
            sessions.start(request, admin)
            return HttpResponseRedirect(_get_next_path(request))
    return render(request, "accounts/first_admin.html", {"form": form})


@login_not_required
@never_cache
@require_GET
def oidc_start(request: HttpRequest) -> HttpResponse:
    from attest.accounts.auth import oidc  # Authlib takes 130 ms to import, and many sites have no provider

    provider = _get_provider()
    request.session[NEXT_PATH_SESSION_KEY] = _get_next_path(request)
    try:
        return oidc.start(request, provider)
    except Refused as error:
        messages.error(request, str(error))
        return redirect("sign-in")


@login_not_required
@never_cache
@require_GET
def oidc_callback(request: HttpRequest) -> HttpResponse:
    from attest.accounts.auth import oidc  # as in `oidc_start`

    provider = _get_provider()
    try:
        person = oidc.finish(request, provider)
    except Refused as error:
        messages.error(request, str(error))
        return redirect("sign-in")

    # Read first: signing in empties a session that was someone else's.
    next_path = request.session[NEXT_PATH_SESSION_KEY]
    sessions.start(request, person)
    request.session.set_expiry(PROVIDER_SESSION_LIFETIME)
    return HttpResponseRedirect(next_path)


def _get_next_path(request: HttpRequest) -> str:
    """Returns where the person was going if that is a path on this site, and else the home page."""
    path = request.GET.get("next", "")
    if is_local_path(path):
        return path
    return resolve_url(settings.LOGIN_REDIRECT_URL)


def _get_status(form: Form) -> int:
    if form.has_error(NON_FIELD_ERRORS, code=TooManyRequests.__name__):
        return TooManyRequests.status
    return 200


def _get_provider() -> Provider:
    if not settings.OIDC:
        raise NotFound("No identity provider is set up.")
    return settings.OIDC
