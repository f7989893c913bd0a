"""The page “Why is A above B?”."""

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from attest.accounts.access import SignedInRequest, for_auditors
from attest.core.forms import show_refusals_on
from attest.documents import policies
from attest.policy.forms import WhyForm
from attest.policy.why import answer_why


@for_auditors
@require_safe
def explain_order(request: SignedInRequest) -> HttpResponse:
    form = WhyForm(request.GET or None)

    sections = []
    if form.is_valid():
        filled_in = {field: value for field, value in form.cleaned_data.items() if value != ""}
        with show_refusals_on(form):
            sections = answer_why(**filled_in).sections

    context = {"form": form, "sections": sections, "profiles": list(policies.current().profiles)}
    return render(request, "policy/why.html", context)
