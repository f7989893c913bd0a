"""Where an admin confirms the clock after it has been set back."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone

from attest.accounts.access import SignedInRequest, for_admins
from attest.documents.actions import misdated
from attest.reports import clock_check

MAX_LISTED = 100


@for_admins
def page(request: SignedInRequest) -> HttpResponse:
    if request.method == "POST":
        clock_check.confirm_clock(actor=request.user.acting())
        messages.success(request, "The clock is confirmed.")
        return redirect("clock")

    reviews = misdated.confirmations().select_related("document").order_by("pk")
    context = {
        "now": timezone.now(),
        "warnings": clock_check.list_warnings(),
        "reviews": reviews[:MAX_LISTED],
        "review_count": reviews.count(),
    }
    return render(request, "reports/clock.html", context)
