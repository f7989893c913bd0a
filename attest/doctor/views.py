"""The doctor's page, and the address at which it finds its own server."""

import msgspec
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from attest.accounts.access import SignedInRequest, for_admins
from attest.doctor import base_url
from attest.doctor.examination import examine, summarize
from attest.doctor.findings import Verdict


@for_admins
def page(request: SignedInRequest) -> HttpResponse:
    """The checks contact other servers, so opening the page does not run them."""
    if request.method != "POST":
        return render(request, "doctor/doctor.html")

    lines = examine(test_address=request.user.email if "send_mail" in request.POST else "")
    lines.sort(key=lambda line: list(Verdict).index(line.finding.verdict))
    return render(request, "doctor/doctor.html", {"lines": lines, "summary": summarize(lines)})


@login_not_required
@never_cache
def echo(request: HttpRequest) -> HttpResponse:
    return HttpResponse(msgspec.json.encode(base_url.describe_request(request)), content_type="application/json")
