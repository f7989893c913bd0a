"""The admins' pages of people and teams. They are here because they count and hand over documents."""

from functools import partial

from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache

from attest.accounts import ownership
from attest.accounts.access import SignedIn, for_admins
from attest.accounts.actions import people, teams
from attest.accounts.auth import links
from attest.accounts.forms import HeirForm, LeaverForm, MembersForm, PersonForm, ProfileForm, TeamForm
from attest.accounts.models import Person, Team
from attest.accounts.names import is_person, label, team_name
from attest.accounts.page_forms import Actions
from attest.accounts.views import offer_delegates
from attest.core.clock import clock
from attest.core.errors import Conflict
from attest.documents import owners
from attest.documents.owners import Holding
from attest.history.events import Actor

PAGE = 50


@for_admins
def everyone(request: SignedIn) -> HttpResponse:
    actions, held = Actions(request), owners.holdings(clock().today)
    actions.form("add", PersonForm, _add_new, "{0.email} is added.")
    actions.button("admit", people.add, "{0.email} is added.", "email")
    words = label(request.GET.get("q", ""), people.MAX_NAME_LENGTH)
    found = Person.objects.filter(Q(email__icontains=words) | Q(name__icontains=words)).prefetch_related("teams")
    page = Paginator(found.order_by("-is_active", "email"), PAGE).get_page(request.GET.get("page"))
    accounts = set(Person.objects.values_list("email", flat=True))
    unlisted = [one for name, one in held.items() if is_person(name) and name not in accounts and words.lower() in name]
    rows = [(person, held.get(person.email)) for person in page]
    return actions.respond("accounts/people.html", page=page, rows=rows, words=words, unlisted=unlisted)


@for_admins
@never_cache
def one_person(request: SignedIn) -> HttpResponse:
    actions, person = Actions(request), people.get(request.GET.get("email", ""))
    link = actions.button("link", partial(links.for_person, person), "")
    actions.form("profile", ProfileForm, partial(people.add, person.email), "Saved.", initial=vars(person))
    actions.form(
        "deactivate", LeaverForm, partial(owners.deactivate, person), "Deactivated. Documents handed over: {}."
    )
    actions.button("reactivate", partial(people.reactivate, person), "Reactivated.")
    offer_delegates(actions, person)
    held = _offer_hand_over(actions, person.email)
    if actions.done and not people.admins().contains(request.user):
        return redirect("/")
    return actions.respond("accounts/person.html", link, person=person, held=held, last=people.is_last_admin(person))


@for_admins
def all_teams(request: SignedIn) -> HttpResponse:
    actions, held = Actions(request), owners.holdings(clock().today)
    actions.form("add", TeamForm, teams.add, "{0.name} is saved.")
    staffed = Team.objects.annotate(size=Count("members")).filter(Q(size__gt=0) | Q(lead__isnull=False))
    rows = {team.name: (team, held.get(team.name)) for team in staffed.select_related("lead").order_by("name")}
    empty = [one for name, one in held.items() if not is_person(name) and name not in rows]
    fallback = sorted(ownership.fallback_people())
    return actions.respond("accounts/teams.html", rows=rows.values(), empty=empty, fallback=fallback)


@for_admins
def one_team(request: SignedIn) -> HttpResponse:
    actions, name = Actions(request), team_name(request.GET.get("name", ""))
    actions.form("add", MembersForm, partial(teams.add, name), "Added.")
    actions.button("remove", partial(teams.remove, name), "Removed.", "email")
    actions.button("lead", partial(teams.set_lead, name), "The team has a new lead.", "email")
    held = _offer_hand_over(actions, name)
    members = Person.objects.filter(teams__name=name).order_by("email")
    lead = Person.objects.filter(leads__name=name).first()
    return actions.respond("accounts/team.html", name=name, members=members, lead=lead, held=held)


def _offer_hand_over(actions: Actions, owner: str) -> Holding | None:
    actions.form("hand_over", HeirForm, partial(owners.hand_over, owner), "Documents handed over: {}.")
    return owners.holdings(clock().today, owner=owner).get(owner)


def _add_new(email: str, role: str, name: str, *, actor: Actor) -> Person:
    """The form always sends a role, which must not replace that of someone who is here already."""
    if person := people.find(email):
        raise Conflict(f"{person.email} has an account already.", "email")
    return people.add(email, role, name, actor=actor)
