"""A person's own page. It is in this app because a delegate is chosen among the owners of documents.

The button that was pressed names its action in `do`.
"""

from django.contrib.auth import update_session_auth_hash
from django.http import HttpResponse
from django.shortcuts import render

from attest.accounts.access import SignedInRequest
from attest.accounts.actions import people
from attest.accounts.auth import passwords, sessions
from attest.accounts.forms import ChangePasswordForm, NameForm, SetPasswordForm
from attest.accounts.views import reload_with_message
from attest.core.forms import show_refusals_on
from attest.documents.forms.people import DelegateForm
from attest.documents.views import delegates


def page(request: SignedInRequest) -> HttpResponse:
    person = request.user
    actor = person.acting()
    action = request.POST.get("do")

    # Someone who has forgotten their password signs in another way, and then sets a new one.
    needs_current_password = person.has_password and not sessions.is_recent(request)
    password_form_class = ChangePasswordForm if needs_current_password else SetPasswordForm

    name_form = NameForm(initial={"name": person.name})
    password_form = password_form_class()
    delegate_form = DelegateForm(viewer=person)

    if action == "name":
        name_form = NameForm(request.POST)
        if name_form.is_valid():
            with show_refusals_on(name_form):
                name = name_form.cleaned_data["name"]
                people.rename(person, name, actor=actor)
                return reload_with_message(request, "Your name is saved." if name else "Your name is cleared.")

    elif action == "password" and not person.needs_provider:
        password_form = password_form_class(request.POST)
        if password_form.is_valid():
            with show_refusals_on(password_form):
                if needs_current_password:
                    passwords.check_current(request, person, password_form.cleaned_data["current"])
                people.set_password(person, password_form.cleaned_data["password"], actor=actor)
                update_session_auth_hash(request, person)
                return reload_with_message(request, "Your password is saved.")

    elif action in delegates.ACTIONS:
        delegate_form, message = delegates.change(request, person)
        if message:
            return reload_with_message(request, message)

    context = {
        "person": person,
        "name_form": name_form,
        "password_form": password_form,
        "delegate_form": delegate_form,
    }
    return render(request, "accounts/account.html", context)
