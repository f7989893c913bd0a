"""A person's own pages, and the admins' page of tokens."""

from functools import partial

from django.contrib.auth import update_session_auth_hash
from django.db.models import QuerySet
from django.http import HttpResponse
from django.views.decorators.cache import never_cache

from attest.accounts.access import SignedIn, for_admins
from attest.accounts.actions import people, tokens
from attest.accounts.auth import throttle, views
from attest.accounts.forms import DelegateForm, NameForm, NewPasswordForm, PasswordForm, TokenForm
from attest.accounts.models import Person, Token
from attest.accounts.page_forms import Actions
from attest.core.errors import Refused
from attest.history.events import Actor


def account(request: SignedIn) -> HttpResponse:
    me, actions = request.user, Actions(request)
    actions.form("name", NameForm, partial(people.add, me.email), "Your name is saved.", initial={"name": me.name})
    if not me.needs_provider:
        # Someone who has forgotten their password signs in another way, and then sets a new one.
        kind = PasswordForm if me.has_password and not views.happened_just_now(request) else NewPasswordForm
        actions.form("password", kind, partial(_set_password, request), "Your password is saved.")
    offer_delegates(actions, me)
    return actions.respond("accounts/account.html", person=me)


def offer_delegates(actions: Actions, person: Person) -> None:
    actions.form("delegate", DelegateForm, partial(people.add_delegate, person), "The delegate is added.")
    actions.button("undelegate", partial(people.remove_delegate, person), "The delegate is removed.", "email")


def own_tokens(request: SignedIn) -> HttpResponse:
    return _tokens(request, tokens.usable().filter(person=request.user), request.user)


@for_admins
def all_tokens(request: SignedIn) -> HttpResponse:
    return _tokens(request, tokens.usable(), None)


@never_cache
def _tokens(request: SignedIn, listed: QuerySet[Token], person: Person | None) -> HttpResponse:
    actions = Actions(request)
    secret = actions.form("create", TokenForm, partial(tokens.create, person=person), "", person=person)
    actions.button("revoke", partial(tokens.revoke, among=listed), "“{}” is revoked.", "key")
    return actions.respond("accounts/tokens.html", secret, tokens=listed.order_by("-id"), person=person)


def _set_password(request: SignedIn, password: str, current: str | None = None, *, actor: Actor) -> None:
    if current is not None:
        with throttle.guess(request, "password", request.user.email):
            if not request.user.check_password(current):
                raise Refused("That is not your present password.", "current")
    people.set_password(request.user, password, actor=actor)
    update_session_auth_hash(request, request.user)
