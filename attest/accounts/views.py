"""A person's own pages, and the admins' page of tokens. The button that was pressed names its action in `do`."""

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from attest.accounts.access import SignedInRequest, for_admins
from attest.accounts.actions import people, tokens
from attest.accounts.auth import passwords, sessions
from attest.accounts.forms import ChangePasswordForm, DelegateForm, NameForm, SetPasswordForm, TokenForm
from attest.accounts.models import Person, Token
from attest.accounts.selectors import usable_tokens
from attest.core.forms import show_refusals_on


def reload_with_message(request: HttpRequest, message: str) -> HttpResponse:
    messages.success(request, message)
    return HttpResponseRedirect(request.get_full_path())


def account(request: SignedInRequest) -> HttpResponse:
    person = request.user
    actor = person.acting()
    action = request.POST.get("do")

    # Someone who has forgotten their password signs in another way, and then sets a new one.
    needs_current_password = person.has_password and not sessions.is_recent(request)
    password_form_class = ChangePasswordForm if needs_current_password else SetPasswordForm

    name_form = NameForm(initial={"name": person.name})
    password_form = password_form_class()
    delegate_form = DelegateForm()

    if action == "name":
        name_form = NameForm(request.POST)
        if name_form.is_valid():
            with show_refusals_on(name_form):
                people.add(person.email, name=name_form.cleaned_data["name"], actor=actor)
                return reload_with_message(request, "Your name is saved.")

    elif action == "password" and not person.needs_provider:
        password_form = password_form_class(request.POST)
        if password_form.is_valid():
            with show_refusals_on(password_form):
                if needs_current_password:
                    passwords.check_current(request, person, password_form.cleaned_data["current"])
                people.set_password(person, password_form.cleaned_data["password"], actor=actor)
                update_session_auth_hash(request, person)
                return reload_with_message(request, "Your password is saved.")

    elif action == "delegate":
        delegate_form = DelegateForm(request.POST)
        if delegate_form.is_valid():
            with show_refusals_on(delegate_form):
                people.add_delegate(person, delegate_form.cleaned_data["email"], actor=actor)
                return reload_with_message(request, "The delegate is added.")

    elif action == "undelegate":
        people.remove_delegate(person, request.POST.get("email", ""), actor=actor)
        return reload_with_message(request, "The delegate is removed.")

    context = {
        "person": person,
        "name_form": name_form,
        "password_form": password_form,
        "delegate_form": delegate_form,
    }
    return render(request, "accounts/account.html", context)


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
            with show_refusals_on(form):
                # The secret is shown in this response: to cross a redirect it would have to be stored.
                secret = tokens.create(form.cleaned_data["name"], form.cleaned_data["scopes"], person, actor=actor)

    elif action == "revoke":
        name = tokens.revoke(request.POST.get("key", ""), among=listed, actor=actor)
        return reload_with_message(request, f"“{name}” is revoked.")

    context = {"form": form, "secret": secret, "tokens": listed.order_by("-id"), "person": person}
    return render(request, "accounts/tokens.html", context)
