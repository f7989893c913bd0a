"""The card of delegates, which is on a person's own page and on the admins' page about them."""

from django.db import transaction

from attest.accounts.access import SignedInRequest
from attest.accounts.actions import people
from attest.accounts.auth import admission
from attest.accounts.models import Person
from attest.accounts.names import parse_address
from attest.core.forms import show_refusals_on
from attest.documents.forms.people import DelegateForm

ACTIONS = ("delegate", "undelegate")


def change(request: SignedInRequest, person: Person) -> tuple[DelegateForm, str]:
    """Adds or removes a delegate. Returns the form to show, and what happened unless that form has errors."""
    actor = request.user.acting()
    if request.POST["do"] == "undelegate":
        email = parse_address(request.POST.get("email", ""))
        people.remove_delegate(person, email, actor=actor)
        return DelegateForm(viewer=request.user), f"{email} is no longer a delegate."

    form = DelegateForm(request.POST, viewer=request.user)
    if form.is_valid():
        with show_refusals_on(form), transaction.atomic():
            delegate = admission.get_or_add_person(form.cleaned_data["email"], actor=actor)
            people.add_delegate(person, delegate.email, actor=actor)
            return form, f"{delegate.email} is now a delegate."
    return form, ""
