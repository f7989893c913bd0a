"""The policy in force, its editor and its versions."""

from itertools import zip_longest

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from attest.accounts.access import SignedIn, for_admins, for_auditors
from attest.core.errors import Conflict, Refused
from attest.core.forms import shown_on
from attest.documents import policies
from attest.documents.actions.policy import apply_policy
from attest.documents.models import PolicyVersion
from attest.history.log import head
from attest.policy import preview
from attest.policy.models import Trial
from scoring.policy import DEFAULT_PROFILE, DEFAULT_TOML, Policy, read_policy

VERSIONS_A_PAGE = 20


class PolicyForm(forms.Form):
    policy = forms.CharField(
        label="Policy, as TOML",
        strip=False,
        help_text="A key that you leave out keeps its shipped value.",
        widget=forms.Textarea({"class": "code", "rows": 30, "spellcheck": "false"}),
    )
    comment = forms.CharField(label="Why it changes", max_length=500, required=False)
    revision = forms.IntegerField(min_value=0, widget=forms.HiddenInput)


@for_auditors
@require_safe
def in_force(request: SignedIn) -> HttpResponse:
    text = policies.text()
    context = {"text": text, "version": PolicyVersion.objects.order_by("revision").last()}
    return render(request, "tuning/policy.html", context | _curves(read_policy(text), request.GET.get("profile")))


@for_admins
@require_http_methods(["GET", "POST"])
def edit(request: SignedIn) -> HttpResponse:
    """An earlier version or a shadowed candidate is offered as an edit, and so is previewed like any other change."""
    revision, live = head().revision, policies.text()
    if request.method == "POST":
        form = PolicyForm(request.POST.copy())
    elif offered := _offered(request.GET):
        form = PolicyForm({"revision": revision, **offered})
    else:
        form = PolicyForm(initial={"policy": live, "revision": revision})
    context = {} if form.is_bound else _curves(read_policy(live))
    if form.is_valid():
        text = form.cleaned_data["policy"]
        with shown_on(form):
            policy = read_policy(text)
            context = _curves(policy, request.POST.get("profile"))
            if "apply" in request.POST and _applied(request, form, revision):
                messages.success(request, "This policy is in force.")
                return redirect("policy")
            context |= {"difference": preview.difference(live, text), "effect": preview.effect(policy)}
    return render(request, "tuning/edit.html", context | {"form": form})


@for_admins
@require_POST
def drawn(request: SignedIn) -> HttpResponse:
    """The part of the editor that follows the typing."""
    try:
        context = _curves(read_policy(request.POST.get("policy", "")), request.POST.get("profile"))
    except Refused as error:
        return HttpResponse(str(error), "text/plain; charset=utf-8", status=400)
    return render(request, "tuning/curves.html", context)


@for_auditors
@require_safe
def versions(request: SignedIn) -> HttpResponse:
    newest_first = PolicyVersion.objects.order_by("-revision")
    page = Paginator(newest_first, VERSIONS_A_PAGE).get_page(request.GET.get("page"))
    changes = [
        (version, preview.difference(older.text if older else policies.text(version.revision - 1), version.text))
        for version, older in zip_longest(page, page[1:])
    ]
    return render(request, "tuning/versions.html", {"page": page, "changes": changes})


def _applied(request: SignedIn, form: PolicyForm, latest: int) -> bool:
    """After a conflict the form is based on the `latest` revision, so that a second press goes through."""
    given = form.cleaned_data
    based_on = policies.text(given["revision"])
    try:
        apply_policy(given["policy"], actor=request.user.acting(), comment=given["comment"], based_on=based_on)
    except Conflict:
        form.add_error(None, "Someone changed the policy meanwhile. The preview shows what yours would undo.")
        form.data["revision"] = latest  # type: ignore[index]
        return False
    return True


def _curves(policy: Policy, profile: str | None = None) -> dict[str, object]:
    name = profile if profile in policy.profiles else DEFAULT_PROFILE
    return {"profiles": list(policy.profiles), "profile": name, "curves": preview.curves(policy, policy.profile(name))}


def _offered(asked: QueryDict) -> dict[str, str]:
    if asked.get("version") == "shipped":
        return {"policy": DEFAULT_TOML, "comment": "Back to the shipped policy"}
    if "version" in asked:
        version = get_object_or_404(PolicyVersion, revision=_number(asked["version"]))
        return {"policy": version.text, "comment": f"Back to revision {version.revision}"}
    if "trial" in asked:
        return {"policy": get_object_or_404(Trial, pk=_number(asked["trial"])).policy}
    return {}


def _number(text: object) -> int:
    """What is not a number finds nothing."""
    return int(str(text)[:20]) if str(text).isdecimal() else -1
