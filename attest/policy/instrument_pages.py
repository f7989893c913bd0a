"""The live shadow and “Why is A above B?”."""

from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_safe

from attest.accounts.access import SignedIn, for_auditors
from attest.core.errors import Forbidden
from attest.core.forms import shown_on
from attest.documents import policies
from attest.policy import findings, pairs, preview, trials
from attest.policy.models import Trial
from scoring.keys import MAX_KEY_LENGTH
from scoring.policy import DEFAULT_PROFILE
from scoring.rerank import KINDS, MAX_STRENGTH


class TrialForm(forms.Form):
    """The candidate is the text that the editor sent, if any, and otherwise one of the profiles in force."""

    policy = forms.CharField(required=False, strip=False, widget=forms.HiddenInput)
    profile = forms.ChoiceField(
        label="Candidate",
        choices=lambda: [(name, f"The profile {name}, for every query") for name in policies.current().profiles],
    )
    hours = forms.IntegerField(label="Hours to run", min_value=1, max_value=24 * 30, initial=24)


class WhyForm(forms.Form):
    a = forms.CharField(label="Document A", help_text="An id, a URL or a chunk’s key.", max_length=MAX_KEY_LENGTH)
    b = forms.CharField(label="Document B", max_length=MAX_KEY_LENGTH)
    at = forms.CharField(label="When", help_text="Such as 2026-03-01 09:14. Empty means now.", required=False)
    profile = forms.CharField(
        required=False, widget=forms.TextInput({"list": "profiles", "placeholder": DEFAULT_PROFILE})
    )
    score_kind = forms.ChoiceField(choices=[(kind, kind) for kind in KINDS], required=False)
    strength = forms.FloatField(
        min_value=0, max_value=MAX_STRENGTH, required=False, help_text="Empty means the score kind’s own."
    )


@for_auditors
@require_http_methods(["GET", "HEAD", "POST"])
def shadow(request: SignedIn) -> HttpResponse:
    if request.method == "POST" and not request.user.is_admin:
        raise Forbidden("Only admins start and stop a live shadow.")
    if "stop" in request.POST:
        trials.stop()
        return redirect("live-shadow")
    offered = request.POST.get("policy", "")
    form = TrialForm(request.POST if "hours" in request.POST else None, initial={"policy": offered})
    if offered:
        del form.fields["profile"]
    if form.is_valid():
        with shown_on(form):
            trials.start(actor=request.user.acting(), **form.cleaned_data)
            return redirect("live-shadow")
    live, page = policies.text(), Paginator(Trial.objects.order_by("-id"), 1).get_page(request.GET.get("page"))
    context = {"form": form, "page": page, "busy": Trial.objects.running().exists(), "now": timezone.now()}
    context |= {"offered": offered, "offered_difference": preview.difference(live, offered)}
    for trial in page:
        tally = trials.tally(trial)
        context |= {"trial": trial, "difference": preview.difference(live, trial.policy)}
        context["sections"] = findings.of_shadow(tally) if tally.queries else []
    return render(request, "tuning/shadow.html", context)


@for_auditors
@require_safe
def why(request: SignedIn) -> HttpResponse:
    form, sections = WhyForm(request.GET or None), None
    if form.is_valid():
        given = {field: value for field, value in form.cleaned_data.items() if value != ""}
        with shown_on(form):
            _, sections = pairs.explain(**given)
    context = {"form": form, "sections": sections, "profiles": policies.current().profiles}
    return render(request, "tuning/why.html", context)
