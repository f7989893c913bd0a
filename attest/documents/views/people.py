"""The admins' pages of people and teams. They are in this app because they count and hand over documents.

The button that was pressed names its action in `do`.
"""

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from attest.accounts import ownership
from attest.accounts.access import SignedInRequest, for_admins
from attest.accounts.actions import people, teams
from attest.accounts.auth import links
from attest.accounts.forms import (
    DeactivateForm,
    DelegateForm,
    HandOverForm,
    MembersForm,
    PersonForm,
    ProfileForm,
    TeamForm,
)
from attest.accounts.models import Person, Team
from attest.accounts.names import is_person, parse_display_name, parse_team_name
from attest.accounts.selectors import active_admins, get_person, is_last_admin
from attest.accounts.views import reload_with_message
from attest.core.clock import clock
from attest.core.forms import show_refusals_on
from attest.documents import owners
from attest.documents.actions import handovers
from attest.documents.owners import Holding

PAGE_SIZE = 50


@for_admins
def person_list(request: SignedInRequest) -> HttpResponse:
    actor = request.user.acting()
    action = request.POST.get("do")
    form = PersonForm()

    if action == "add":
        form = PersonForm(request.POST)
        if form.is_valid():
            with show_refusals_on(form):
                person = people.add_new(**form.cleaned_data, actor=actor)
                return reload_with_message(request, f"{person.email} is added.")

    elif action == "admit":
        person = people.add(request.POST.get("email", ""), actor=actor)
        return reload_with_message(request, f"{person.email} is added.")

    query = parse_display_name(request.GET.get("q", ""), people.MAX_NAME_LENGTH)
    matches = Person.objects.filter(Q(email__icontains=query) | Q(name__icontains=query))
    matches = matches.order_by("-is_active", "email").prefetch_related("teams")
    page = Paginator(matches, PAGE_SIZE).get_page(request.GET.get("page"))
    holdings = owners.holdings(clock().today)

    context = {
        "form": form,
        "query": query,
        "page": page,
        "rows": [{"person": person, "holding": holdings.get(person.email)} for person in page],
        "without_account": _find_owners_without_account(holdings, query),
    }
    return render(request, "accounts/people.html", context)


@for_admins
@never_cache
def person_detail(request: SignedInRequest) -> HttpResponse:
    person = get_person(request.GET.get("email", ""))
    actor = request.user.acting()
    action = request.POST.get("do")

    profile_form = ProfileForm(initial={"name": person.name, "role": person.role})
    delegate_form = DelegateForm()
    hand_over_form = HandOverForm()
    # It has the same field as the hand-over form, so it needs ids of its own.
    deactivate_form = DeactivateForm(auto_id="deactivate_%s")
    sign_in_link = None

    if action == "profile":
        profile_form = ProfileForm(request.POST)
        if profile_form.is_valid():
            with show_refusals_on(profile_form):
                people.add(person.email, **profile_form.cleaned_data, actor=actor)
                return _reload_if_still_admin(request, "Saved.")

    elif action == "delegate":
        delegate_form = DelegateForm(request.POST)
        if delegate_form.is_valid():
            with show_refusals_on(delegate_form):
                people.add_delegate(person, delegate_form.cleaned_data["email"], actor=actor)
                return reload_with_message(request, "The delegate is added.")

    elif action == "undelegate":
        people.remove_delegate(person, request.POST.get("email", ""), actor=actor)
        return reload_with_message(request, "The delegate is removed.")

    elif action == "link":
        # The link is shown in this response: to cross a redirect it would have to be stored.
        sign_in_link = links.create_for_person(person, actor=actor)

    elif action == "hand_over":
        hand_over_form = HandOverForm(request.POST)
        if hand_over_form.is_valid():
            with show_refusals_on(hand_over_form):
                count = handovers.hand_over(person.email, hand_over_form.cleaned_data["new_owner"], actor=actor)
                return reload_with_message(request, f"Documents handed over: {count}.")

    elif action == "deactivate":
        deactivate_form = DeactivateForm(request.POST, auto_id=deactivate_form.auto_id)
        if deactivate_form.is_valid():
            with show_refusals_on(deactivate_form):
                count = handovers.deactivate(person, deactivate_form.cleaned_data["new_owner"], actor=actor)
                return _reload_if_still_admin(request, f"Deactivated. Documents handed over: {count}.")

    elif action == "reactivate":
        people.reactivate(person, actor=actor)
        return reload_with_message(request, "Reactivated.")

    context = {
        "person": person,
        "is_last_admin": is_last_admin(person),
        "holding": _find_holding(person.email),
        "sign_in_link": sign_in_link,
        "profile_form": profile_form,
        "delegate_form": delegate_form,
        "hand_over_form": hand_over_form,
        "deactivate_form": deactivate_form,
    }
    return render(request, "accounts/person.html", context)


@for_admins
def team_list(request: SignedInRequest) -> HttpResponse:
    form = TeamForm()
    if request.POST.get("do") == "add":
        form = TeamForm(request.POST)
        if form.is_valid():
            with show_refusals_on(form):
                team = teams.add(form.cleaned_data["name"], form.cleaned_data["emails"], actor=request.user.acting())
                return reload_with_message(request, f"{team.name} is saved.")

    staffed = Team.objects.annotate(size=Count("members")).filter(Q(size__gt=0) | Q(lead__isnull=False))
    staffed = staffed.select_related("lead").order_by("name")
    staffed_names = {team.name for team in staffed}

    holdings = owners.holdings(clock().today)
    team_holdings = [holding for holding in holdings.values() if not is_person(holding.owner)]

    context = {
        "form": form,
        "rows": [{"team": team, "holding": holdings.get(team.name)} for team in staffed],
        "empty_teams": [holding for holding in team_holdings if holding.owner not in staffed_names],
        "fallback_people": sorted(ownership.fallback_people()),
    }
    return render(request, "accounts/teams.html", context)


@for_admins
def team_detail(request: SignedInRequest) -> HttpResponse:
    name = parse_team_name(request.GET.get("name", ""))
    actor = request.user.acting()
    action = request.POST.get("do")

    members_form = MembersForm()
    hand_over_form = HandOverForm()

    if action == "add":
        members_form = MembersForm(request.POST)
        if members_form.is_valid():
            with show_refusals_on(members_form):
                teams.add(name, members_form.cleaned_data["emails"], actor=actor)
                return reload_with_message(request, "Added.")

    elif action == "remove":
        teams.remove(name, request.POST.get("email", ""), actor=actor)
        return reload_with_message(request, "Removed.")

    elif action == "lead":
        teams.set_lead(name, request.POST.get("email", ""), actor=actor)
        return reload_with_message(request, "The team has a new lead.")

    elif action == "hand_over":
        hand_over_form = HandOverForm(request.POST)
        if hand_over_form.is_valid():
            with show_refusals_on(hand_over_form):
                count = handovers.hand_over(name, hand_over_form.cleaned_data["new_owner"], actor=actor)
                return reload_with_message(request, f"Documents handed over: {count}.")

    context = {
        "name": name,
        "members": Person.objects.filter(teams__name=name).order_by("email"),
        "lead": Person.objects.filter(leads__name=name).first(),
        "holding": _find_holding(name),
        "members_form": members_form,
        "hand_over_form": hand_over_form,
    }
    return render(request, "accounts/team.html", context)


def _reload_if_still_admin(request: SignedInRequest, message: str) -> HttpResponse:
    """An admin who has demoted or deactivated themselves may no longer open the page, so they are sent home."""
    if active_admins().contains(request.user):
        return reload_with_message(request, message)

    messages.success(request, message)
    return redirect("/")


def _find_holding(owner: str) -> Holding | None:
    return owners.holdings(clock().today, owner=owner).get(owner)


def _find_owners_without_account(holdings: dict[str, Holding], query: str) -> list[Holding]:
    accounts = set(Person.objects.values_list("email", flat=True))

    found = []
    for owner, holding in holdings.items():
        if is_person(owner) and owner not in accounts and query.lower() in owner:
            found.append(holding)
    return found
