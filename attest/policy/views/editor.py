"""The policy's editor. An earlier version or a shadowed candidate opens as an edit, and is previewed like any other."""

from django.contrib import messages
from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from attest.accounts.access import SignedInRequest, for_admins
from attest.core.errors import Conflict, Refused
from attest.core.forms import show_refusals_on
from attest.documents import policies
from attest.documents.actions.policy import apply_policy
from attest.documents.models import PolicyVersion
from attest.history.log import head
from attest.policy.curves import describe_curves
from attest.policy.forms import PolicyForm
from attest.policy.models import LiveShadow
from attest.policy.preview import SHADOW_ENDED, describe_effect, diff_policies
from scoring.policy import DEFAULT_TOML, read_new_policy, read_policy

MAX_DIGITS = 20


@for_admins
@require_http_methods(["GET", "POST"])
def edit_policy(request: SignedInRequest) -> HttpResponse:
    revision = head().revision
    text_in_force = policies.text()
    form = _build_form(request, text_in_force, revision)

    context: dict[str, object] = {"form": form}
    if not form.is_bound:
        context["curves"] = describe_curves(read_policy(text_in_force))

    if form.is_valid():
        text = form.cleaned_data["policy"]
        with show_refusals_on(form):
            policy = read_policy(text)
            context["curves"] = describe_curves(policy, request.POST.get("profile"))

            if "apply" in request.POST:
                try:
                    return _apply(request, form)
                except Conflict:
                    form.add_error(
                        None, "Someone changed the policy meanwhile. The preview shows what yours would undo."
                    )
                    form.set_revision(revision)  # so that a second press goes through

            context["diff"] = diff_policies(text_in_force, text)
            context["effect"] = describe_effect(text)

    return render(request, "policy/edit.html", context)


@for_admins
@require_POST
def preview_curves(request: SignedInRequest) -> HttpResponse:
    """The part of the editor that follows the typing."""
    try:
        policy = read_new_policy(request.POST.get("policy", ""))
    except Refused as error:
        return HttpResponse(str(error), content_type="text/plain; charset=utf-8", status=400)

    curves = describe_curves(policy, request.POST.get("profile"))
    return render(request, "policy/curves.html", {"curves": curves})


def _build_form(request: SignedInRequest, text_in_force: str, revision: int) -> PolicyForm:
    if request.method == "POST":
        return PolicyForm(request.POST)

    linked_edit = _load_linked_edit(request.GET)
    if linked_edit:
        return PolicyForm({"revision": revision, **linked_edit})
    return PolicyForm(initial={"policy": text_in_force, "revision": revision})


def _load_linked_edit(query: QueryDict) -> dict[str, object]:
    """The form's values for the version or the live shadow that a link names, if it names one."""
    if query.get("version") == "shipped":
        return {"policy": DEFAULT_TOML, "comment": "Back to the shipped policy"}

    if "version" in query:
        version = get_object_or_404(PolicyVersion, revision=_parse_number_or_404(query, "version"))
        return {"policy": version.text, "comment": f"Back to revision {version.revision}"}

    if "shadow" in query:
        shadow = get_object_or_404(LiveShadow, pk=_parse_number_or_404(query, "shadow"))
        # With the shadow's revision, a change of policy since its start is pointed out before it is undone.
        return {"policy": shadow.policy, "comment": shadow.comment, "revision": shadow.baseline_revision or 0}

    return {}


def _parse_number_or_404(query: QueryDict, name: str) -> int:
    text = query.get(name, "")
    if not text.isdecimal() or len(text) > MAX_DIGITS:
        raise Http404
    return int(text)


def _apply(request: SignedInRequest, form: PolicyForm) -> HttpResponse:
    shadow = LiveShadow.objects.running().first()
    apply_policy(
        form.cleaned_data["policy"],
        actor=request.user.acting(),
        comment=form.cleaned_data["comment"],
        based_on=policies.text(form.cleaned_data["revision"]),
    )
    messages.success(request, "This policy is in force.")
    if shadow and shadow.ended_by:
        messages.info(request, SHADOW_ENDED)
    return redirect("policy")
