"""A person's own tokens, and the admins' page of all. The button that was pressed names its action in `do`."""

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from attest.accounts.access import SignedInRequest, for_admins
from attest.accounts.actions import tokens
from attest.accounts.forms import TokenForm
from attest.accounts.models import Person, Token
from attest.accounts.names import parse_display_name
from attest.accounts.resubmission import refuse_resubmission
from attest.accounts.selectors import usable_tokens
from attest.core.forms import show_refusals_on


def reload_with_message(request: HttpRequest, message: str) -> HttpResponse:
    messages.success(request, message)
    return HttpResponseRedirect(request.get_full_path())


def revoke_token(request: SignedInRequest, among: QuerySet[Token]) -> HttpResponse:
    prefix = parse_display_name(request.POST.get("key", ""), tokens.MAX_NAME_LENGTH)
    if Token.objects.filter(prefix=prefix, revoked_at__isnull=False).exists():
        return reload_with_message(request, "That token was revoked already.")

    name = tokens.revoke(prefix, among, actor=request.user.acting())
    return reload_with_message(request, f"“{name}” is revoked.")


@never_cache
def own_tokens(request: SignedInRequest) -> HttpResponse:
    return _tokens_page(request, usable_tokens().filter(person=request.user), person=request.user)


@for_admins
@never_cache
def all_tokens(request: SignedInRequest) -> HttpResponse:
    return _tokens_page(request, usable_tokens(), person=None)


def _tokens_page(request: SignedInRequest, listed: QuerySet[Token], person: Person | None) -> HttpResponse:
    """Only a listed token can be revoked. A new token acts for `person`."""
    actor = request.user.acting()
    action = request.POST.get("do")
    form = TokenForm(person=person)
    secret = None

    if action == "create":
        form = TokenForm(request.POST, person=person)
        if form.is_valid():
            with show_refusals_on(form), refuse_resubmission(request, "a token"):
                secret = tokens.create(form.cleaned_data["name"], form.cleaned_data["scopes"], person, actor=actor)

    elif action == "revoke":
        return revoke_token(request, among=listed)

    context = {
        "form": form,
        "secret": secret,
        "tokens": listed.select_related("created_by").order_by("-id"),
        "person": person,
    }
    return render(request, "accounts/tokens.html", context)
