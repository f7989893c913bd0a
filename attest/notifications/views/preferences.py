"""The page on which a person chooses their digest's day and route, and previews it."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from attest.accounts.access import SignedInRequest
from attest.core.clock import clock
from attest.notifications import digests, schedule
from attest.notifications.actions.preferences import save_preference
from attest.notifications.forms import PreferenceForm
from attest.notifications.models import Message, Preference, Route


@require_http_methods(["GET", "HEAD", "POST"])
def edit_preferences(request: SignedInRequest) -> HttpResponse:
    email = request.user.email
    preference = Preference.objects.filter(email=email).first() or Preference()
    form = PreferenceForm(request.POST or None, initial={"weekday": preference.weekday, "route": preference.route})
    if form.is_valid():
        save_preference(email, form.cleaned_data["weekday"], form.cleaned_data.get("route", Route.EMAIL))
        messages.success(request, "Saved.")
        return redirect("reminder-preferences")

    context = {
        "form": form,
        "digest": digests.build_for_person(email, clock().today),
        "last_digest": Message.objects.digests().sent().filter(to=email).order_by("finished_at").last(),
        "hour": schedule.FIRST_HOUR,
        "zone": settings.TIME_ZONE,
    }
    return render(request, "notifications/preferences.html", context)
