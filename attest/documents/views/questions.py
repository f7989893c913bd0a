"""The step between a button and its action, when the owner or the successor that was typed needs a question."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import render

from attest.accounts.access import SignedInRequest
from attest.documents import permissions
from attest.documents.forms.documents import NewOwnerForm, SuccessorsForm
from attest.documents.models import Document
from attest.documents.pickers.questions import ANSWER_PREFIX

BUTTON_LABELS = {"not_mine": "Hand it on", "track": "Start tracking", "retire": "Retire"}


def settle_names(request: SignedInRequest, fields: dict[str, Any], document: Document) -> HttpResponse | None:
    """Replaces the names in an action's `fields` by what they stand for, or returns the page that asks about them.

    That page sends the whole of the request again, so nothing else that was typed is lost.
    """
    action = fields["action"]
    if action not in BUTTON_LABELS or not permissions.may_decide(request.user.acting(), document):
        return None

    form: NewOwnerForm | SuccessorsForm
    if action == "retire":
        form = SuccessorsForm(request.POST, viewer=request.user, retiring=document)
    else:
        form = NewOwnerForm(request.POST, viewer=request.user)
    if form.is_valid():
        fields.update(form.cleaned_data)
        return None

    carried = []
    for name, values in request.POST.lists():
        if name not in form.fields and name != "csrfmiddlewaretoken" and not name.startswith(ANSWER_PREFIX):
            carried += [(name, value) for value in values]
    context = {"form": form, "document": document, "carried": carried, "button": BUTTON_LABELS[action]}
    return render(request, "documents/question.html", context)
