"""“Documents that matter”: select, assign and track in one step."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import date as date_text

from attest.accounts.access import SignedIn, for_admins
from attest.accounts.models import Person, Team
from attest.core.charts import Series, line_chart
from attest.core.clock import clock
from attest.core.errors import Refused
from attest.core.forms import shown_on
from attest.core.plurals import count_of
from attest.core.template_tags import percent
from attest.documents import policies, storage
from attest.documents.limits import check_text
from attest.documents.models import Document
from attest.triage import shortlist, survey

LENGTHS = (25, 50, 100, 200, shortlist.LONGEST)


class TrackForm(forms.Form):
    owner = forms.CharField(
        label="Owner where a row has none", required=False, widget=forms.TextInput({"list": "owners"})
    )
    per_week = forms.IntegerField(label="First reviews a week, for each owner", initial=5, min_value=1, max_value=100)


@for_admins
def page(request: SignedIn) -> HttpResponse:
    form = TrackForm(request.POST or None)
    ids = [check_text(key, "document") for key in request.POST.getlist("shown")]
    typed = dict(zip(ids, request.POST.getlist("row_owner"), strict=False))
    selected = set(typed if "all" in request.POST else request.POST.getlist("selected"))
    if form.is_valid():
        with shown_on(form):
            chosen = {
                key: owner.strip() or form.cleaned_data["owner"] for key, owner in typed.items() if key in selected
            }
            _track(request, chosen, form.cleaned_data["per_week"])
            return redirect(request.get_full_path())
    seen, doc_class = survey.current(), check_text(request.GET.get("class", ""), "class")
    length = next((one for one in LENGTHS if str(one) == request.GET.get("top")), LENGTHS[0])
    candidates = shortlist.ranked(seen, policies.current(), doc_class, length)
    shown = candidates[:length]
    documents = storage.load([one.id for one in shown])
    people = Person.objects.filter(is_active=True).values_list("email", flat=True)
    context = {
        "survey": seen,
        "form": form,
        "doc_class": doc_class,
        "lengths": LENGTHS,
        "length": length,
        "rows": [
            (document, one.retrievals, typed.get(one.id, document.owner), one.id in selected)
            for one in shown
            if (document := documents.get(one.id))
        ],
        "owners": sorted([*people, *Team.objects.values_list("name", flat=True)]),
    }
    return render(request, "triage/shortlist.html", context | _curve(shortlist.coverage(candidates), len(shown)))


def _curve(shares: list[float], shown: int) -> dict[str, object]:
    if not shares:
        return {}
    drawn = [*range(shown), *range(shown, len(shares) - 1, 20), len(shares) - 1]  # the tail is flat enough to thin out
    series = [
        Series("Share of retrievals", [(tracked, shares[tracked]) for tracked in drawn]),
        Series("The rows below", [(shown, shares[shown])], "dots"),
    ]
    title = "Share of retrievals that go to tracked documents, as more of this list is tracked"
    chart = line_chart(title, series, y_text=percent, x_label="Documents tracked from the top of the list")
    return {"chart": chart, "covered": shares[0], "would_cover": shares[shown]}


def _track(request: SignedIn, owners: dict[str, str], per_week: int) -> None:
    if not owners:
        raise Refused("Tick the documents to track.")
    if not (plan := shortlist.track(owners, per_week, clock().today, actor=request.user.acting())):
        messages.info(request, "Those documents are tracked already.")
        return
    last = date_text(max(day for _, day in plan.values()))
    messages.success(request, f"Tracking {count_of(len(plan), 'more document')}. Owners will have them all by {last}.")
    if orphans := Document.objects.orphaned().with_ids(plan).count():
        messages.warning(
            request,
            f"The fallback owner stands in for {orphans:,} of them, which have no owner or a team with no members.",
        )
