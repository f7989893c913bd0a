"""The policy in force, and the versions before it."""

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from attest.accounts.access import SignedInRequest, for_auditors
from attest.documents import policies
from attest.documents.models import PolicyVersion
from attest.policy.curves import describe_curves
from attest.policy.preview import diff_policies
from scoring.policy import read_policy

VERSIONS_PER_PAGE = 20


@for_auditors
@require_safe
def policy_in_force(request: SignedInRequest) -> HttpResponse:
    text = policies.text()
    context = {
        "text": text,
        "version": PolicyVersion.objects.order_by("revision").last(),
        "curves": describe_curves(read_policy(text), request.GET.get("profile")),
    }
    return render(request, "policy/policy.html", context)


@for_auditors
@require_safe
def list_versions(request: SignedInRequest) -> HttpResponse:
    newest_first = PolicyVersion.objects.order_by("-revision")
    page = Paginator(newest_first, VERSIONS_PER_PAGE).get_page(request.GET.get("page"))
    versions = list(page)

    changes = []
    for position, version in enumerate(versions):
        if position + 1 < len(versions):
            previous_text = versions[position + 1].text
        else:
            previous_text = policies.text(version.revision - 1)
        changes.append({"version": version, "diff": diff_policies(previous_text, version.text)})

    return render(request, "policy/versions.html", {"page": page, "changes": changes})
