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
    reviews = misdated.confirmations().select_related("document").order_by("pk")
    if request.method == "POST":
        # The form may reach another machine than the page did, and one that is behind would withdraw good reviews.
        if request.POST.get("review_count") == str(reviews.count()):
            clock_check.confirm_clock(actor=request.user.acting())
            messages.success(request, "The clock is confirmed.")
        else:
            messages.warning(request, "Other reviews lie ahead than those that you saw. Nothing was changed.")
        return redirect("clock")

    context = {
        "now": timezone.now(),
        "warnings": clock_check.list_warnings(),
        "reviews": reviews[:MAX_LISTED],
        "review_count": reviews.count(),
    }
    return render(request, "reports/clock.html", context)
