"""The pages that sign people in: by password, e-mailed code, identity provider or one-time link."""

import time
from datetime import timedelta

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.forms import Form
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render, resolve_url
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from attest.accounts.actions import people
from attest.accounts.auth import codes, links, throttle
from attest.accounts.auth.provider import Provider
from attest.accounts.forms import CodeForm, FirstAdminForm, SignInForm
from attest.accounts.models import Person
from attest.accounts.names import address
from attest.core.errors import Gone, NotFound, Refused
from attest.core.forms import shown_on

# Groups are read at sign-in only, so this is how long someone can outstay them.
PROVIDER_SESSION = timedelta(hours=12)
JUST_NOW_SECONDS = 15 * 60


@login_not_required
@never_cache
def page(request: HttpRequest) -> HttpResponse:
    if request.user.is_authenticated and request.method != "POST":
        return HttpResponseRedirect(_onward(request))
    local = not (settings.OIDC and settings.OIDC.only)
    form, offers_code = SignInForm(request.POST or None), bool(settings.EMAIL_URL)
    if local and form.is_valid():
        with shown_on(form):
            email, password = address(form.cleaned_data["email"]), form.cleaned_data["password"]
            if offers_code and ("by_code" in request.POST or not password):
                codes.send(request, email)
                request.session["onward"] = _onward(request)
                return redirect("sign-in-code")
            return _enter(request, _by_password(request, email, password), _onward(request))
    ways = {"local": local, "offers_code": offers_code, "provider": settings.OIDC and settings.OIDC.name}
    context = {"form": form, "onward": _onward(request), "has_admin": people.admins().exists(), "demo": settings.DEMO}
    return render(request, "accounts/sign_in.html", context | ways, status=_status(form))


@login_not_required
@never_cache
def by_code(request: HttpRequest) -> HttpResponse:
    if not (email := codes.awaited(request)):
        return redirect("sign-in")
    form, onward = CodeForm(request.POST or None), request.session["onward"]
    if form.is_valid():
        with shown_on(form):
            return _enter(request, codes.redeem(request, form.cleaned_data["code"]), onward)
    context = {"form": form, "email": email, "minutes": codes.MINUTES, "onward": onward}
    return render(request, "accounts/code.html", context, status=_status(form))


@login_not_required
@never_cache
def by_link(request: HttpRequest, secret: str) -> HttpResponse:
    try:
        link = links.find(secret)
    except Gone:
        return render(request, "accounts/link_gone.html", {"demo": settings.DEMO}, status=410)
    if link.person:
        if request.method != "POST":
            return render(request, "accounts/link.html", {"person": link.person})
        links.spend(link)
        return _enter(request, link.person, _onward(request))
    if (form := FirstAdminForm(request.POST or None)).is_valid():
        with shown_on(form):
            return _enter(request, links.create_first_admin(secret, **form.cleaned_data), _onward(request))
    return render(request, "accounts/first_admin.html", {"form": form})


@login_not_required
@never_cache
@require_GET
def to_provider(request: HttpRequest) -> HttpResponse:
    provider = _provider()
    from attest.accounts.auth import oidc

    request.session["onward"] = _onward(request)
    try:
        return oidc.start(request, provider)
    except Refused as error:
        return _turned_away(request, error)


@login_not_required
@never_cache
@require_GET
def from_provider(request: HttpRequest) -> HttpResponse:
    provider = _provider()
    from attest.accounts.auth import oidc

    try:
        response = _enter(request, oidc.finish(request, provider), request.session["onward"])
    except Refused as error:
        return _turned_away(request, error)
    request.session.set_expiry(PROVIDER_SESSION)
    return response


def happened_just_now(request: HttpRequest) -> bool:
    return bool(time.time() < request.session.get("signed_in_at", 0) + JUST_NOW_SECONDS)


def _by_password(request: HttpRequest, email: str, password: str) -> Person:
    if not password:
        raise Refused("Enter your password.", "password")
    with throttle.guess(request, "password", email):
        person = auth.authenticate(request, username=email, password=password)
        if not isinstance(person, Person) or person.needs_provider:
            raise Refused("The address or the password is wrong.")
    return person


def _enter(request: HttpRequest, person: Person, onward: str) -> HttpResponse:
    auth.login(request, person)
    request.session["signed_in_at"] = time.time()
    return HttpResponseRedirect(onward)


def _onward(request: HttpRequest) -> str:
    """Where the person was going, if that is a path on this site."""
    path = request.GET.get("next", "")
    safe = path.startswith("/") and url_has_allowed_host_and_scheme(path, allowed_hosts=None)
    return path if safe else resolve_url(settings.LOGIN_REDIRECT_URL)


def _status(form: Form) -> int:
    return throttle.TooMany.status if throttle.TOO_MANY in form.non_field_errors() else 200


def _provider() -> Provider:
    if not settings.OIDC:
        raise NotFound("No identity provider is set up.")
    return settings.OIDC


def _turned_away(request: HttpRequest, error: Refused) -> HttpResponse:
    messages.error(request, str(error))
    return redirect("sign-in")
