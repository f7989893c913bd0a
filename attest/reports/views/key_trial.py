"""The box beside the match rate, in which anyone who is signed in can try a retriever's key."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from attest.accounts.access import SignedInRequest
from attest.documents import permissions
from attest.reports.forms import KeyForm
from attest.retrieval.key_trials import try_key


@require_safe
def page(request: SignedInRequest) -> HttpResponse:
    form = KeyForm(request.GET or None)
    trial = None
    if form.is_valid():
        among = permissions.visible_to(request.user)
        trial = try_key(form.cleaned_data["key"], form.cleaned_data["source"], among)
    return render(request, "reports/key_trial.html", {"key_form": form, "trial": trial})
