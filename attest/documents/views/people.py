"""The admins' pages of people and teams. They are in this app because they count and hand over documents.

The button that was pressed names its action in `do`.
"""

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Count, Prefetch, Q
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from attest.accounts import ownership
from attest.accounts.access import SignedInRequest, for_admins
from attest.accounts.actions import people, teams
from attest.accounts.auth import links
from attest.accounts.forms import PersonForm, ProfileForm
from attest.accounts.models import Person, Team
from attest.accounts.names import is_person, parse_display_name, parse_team_name
from attest.accounts.resubmission import refuse_resubmission
from attest.accounts.selectors import active_admins, get_person, is_last_admin, service_tokens_made_by
from attest.accounts.views import reload_with_message, revoke_token
from attest.core.clock import clock
from attest.core.forms import show_refusals_on
from attest.core.plurals import count_of
from attest.documents import owners
from attest.documents.actions import handovers
from attest.documents.forms.people import DeactivateForm, DelegateForm, HandOverForm, MembersForm, TeamForm
from attest.documents.models import Document
from attest.documents.owners import OwnerCounts
from attest.documents.views import delegates
from attest.history.events import Actor

PAGE_SIZE = 50
ACTIONS_FOR_LEAVERS = ("hand_over", "reactivate", "revoke")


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
    matches = matches.order_by("-is_active", "email").prefetch_related(Prefetch("teams", to_attr="team_list"))
    page = Paginator(matches, PAGE_SIZE).get_page(request.GET.get("page"))
    counts_by_owner = owners.count_documents(clock().today)

    context = {
        "form": form,
        "query": query,
        "page": page,
        "rows": [{"person": person, "counts": counts_by_owner.get(person.email)} for person in page],
        "without_account": _find_owners_without_account(counts_by_owner, query),
    }
    return render(request, "accounts/people.html", context)


@for_admins
@never_cache
def person_detail(request: SignedInRequest) -> HttpResponse:
    person = get_person(request.GET.get("email", ""))
    actor = request.user.acting()
    action = request.POST.get("do")

    if action and not person.is_active and action not in ACTIONS_FOR_LEAVERS:
        messages.warning(request, f"{person.email} was deactivated meanwhile, so nothing was changed.")
        return redirect(request.get_full_path())

    profile_form = ProfileForm(initial={"name": person.name, "role": person.role})
    delegate_form = DelegateForm(viewer=request.user)
    hand_over_form = HandOverForm(viewer=request.user)
    # It has the same field as the hand-over form, so it needs ids of its own.
    deactivate_form = DeactivateForm(viewer=request.user, auto_id="deactivate_%s")
    sign_in_link = None

    if action == "profile":
        profile_form = ProfileForm(request.POST, initial=profile_form.initial)
        if profile_form.is_valid():
            with show_refusals_on(profile_form):
                return _reload_if_still_admin(request, _save_profile(profile_form, person, actor))

    elif action in delegates.ACTIONS:
        delegate_form, message = delegates.change(request, person)
        if message:
            return reload_with_message(request, message)

    elif action == "admit":
        people.admit(person.email, actor=actor)
        return reload_with_message(request, f"{person.email} may now sign in without a group.")

    elif action == "revoke":
        return revoke_token(request, among=service_tokens_made_by(person))

    elif action == "link":
        with refuse_resubmission(request, "a sign-in link"):
            sign_in_link = links.create_for_person(person, actor=actor)

    elif action == "hand_over":
        hand_over_form = HandOverForm(request.POST, viewer=request.user)
        message = _hand_over(hand_over_form, person.email, actor)
        if message:
            return reload_with_message(request, message)

    elif action == "deactivate":
        deactivate_form = DeactivateForm(request.POST, viewer=request.user, auto_id=deactivate_form.auto_id)
        if deactivate_form.is_valid():
            with show_refusals_on(deactivate_form):
                new_owner = deactivate_form.cleaned_data["new_owner"]
                count = handovers.deactivate(person, new_owner, actor=actor)
                return _reload_if_still_admin(request, _describe_leaving(person, new_owner, count))

    elif action == "reactivate":
        handovers.reactivate(person, actor=actor)
        return reload_with_message(request, f"{person.email} is active.")

    context = {
        "person": person,
        "is_last_admin": is_last_admin(person),
        "counts": _count_documents_of(person.email),
        "owned_count": Document.objects.owned_by(person.email).count(),
        "service_tokens": service_tokens_made_by(person),
        "sign_in_link": sign_in_link,
        "profile_form": profile_form,
        "delegate_form": delegate_form,
        "hand_over_form": hand_over_form,
        "deactivate_form": deactivate_form,
    }
    return render(request, "accounts/person.html", context)


@for_admins
def team_list(request: SignedInRequest) -> HttpResponse:
    form = TeamForm(viewer=request.user)
    if request.POST.get("do") == "add":
        form = TeamForm(request.POST, viewer=request.user)
        if form.is_valid():
            with show_refusals_on(form):
                message = _add_members(form.cleaned_data["name"], form.cleaned_data["emails"], request.user.acting())
                return reload_with_message(request, message)

    staffed = Team.objects.annotate(size=Count("members")).filter(Q(size__gt=0) | Q(lead__isnull=False))
    staffed = staffed.select_related("lead").order_by("name")
    staffed_names = {team.name for team in staffed}

    counts_by_owner = owners.count_documents(clock().today)
    team_counts = [counts for counts in counts_by_owner.values() if not is_person(counts.owner)]

    context = {
        "form": form,
        "rows": [{"team": team, "counts": counts_by_owner.get(team.name)} for team in staffed],
        "empty_teams": [counts for counts in team_counts if counts.owner not in staffed_names],
        "fallback_people": sorted(ownership.fallback_people()),
    }
    return render(request, "accounts/teams.html", context)


@for_admins
def team_detail(request: SignedInRequest) -> HttpResponse:
    name = parse_team_name(request.GET.get("name", ""))
    actor = request.user.acting()
    action = request.POST.get("do")

    members_form = MembersForm(viewer=request.user)
    hand_over_form = HandOverForm(viewer=request.user)

    if action == "add":
        members_form = MembersForm(request.POST, viewer=request.user)
        if members_form.is_valid():
            with show_refusals_on(members_form):
                return reload_with_message(request, _add_members(name, members_form.cleaned_data["emails"], actor))

    elif action == "remove":
        person = get_person(request.POST.get("email", ""))
        if person.teams.filter(name=name).exists():  # or another tab has removed them
            teams.remove(name, person.email, actor=actor)
        return reload_with_message(request, f"{person.email} is no longer in {name}.")

    elif action == "lead":
        person = get_person(request.POST.get("email", ""))
        teams.set_lead(name, person.email, actor=actor)
        return reload_with_message(request, f"{person.email} leads {name}.")

    elif action == "hand_over":
        hand_over_form = HandOverForm(request.POST, viewer=request.user)
        message = _hand_over(hand_over_form, name, actor)
        if message:
            return reload_with_message(request, message)

    context = {
        "name": name,
        "members": Person.objects.filter(teams__name=name).order_by("email"),
        "lead": Person.objects.filter(leads__name=name).first(),
        "counts": _count_documents_of(name),
        "owned_count": Document.objects.owned_by(name).count(),
        "members_form": members_form,
        "hand_over_form": hand_over_form,
    }
    return render(request, "accounts/team.html", context)


@transaction.atomic
def _save_profile(form: ProfileForm, person: Person, actor: Actor) -> str:
    """Saves what differs from the values that the page showed, and says what that was."""
    name = form.cleaned_data["name"]
    role = form.cleaned_data["role"]

    changes = []
    if "name" in form.changed_data:
        people.rename(person, name, actor=actor)
        changes.append("The name is saved." if name else "The name is cleared.")
    if "role" in form.changed_data:
        people.add(person.email, role, actor=actor)
        changes.append(f"{person.email} now has the role {role}.")
    return " ".join(changes) or "Nothing was changed."


def _hand_over(form: HandOverForm, owner: str, actor: Actor) -> str:
    """Returns what happened, or nothing if the form has errors."""
    if form.is_valid():
        with show_refusals_on(form):
            new_owner = form.cleaned_data["new_owner"]
            count = handovers.hand_over(owner, new_owner, actor=actor)
            return _describe_hand_over(new_owner, count)
    return ""


def _add_members(team_name: str, emails: list[str], actor: Actor) -> str:
    """Returns what happened."""
    members = Person.objects.filter(teams__name=team_name)
    size_before = members.count()
    teams.add(team_name, emails, actor=actor)
    added = members.count() - size_before
    if not added:
        return f"They are in {team_name} already."
    return f"Added {count_of(added, 'member')} to {team_name}."


def _describe_hand_over(new_owner: str, count: int) -> str:
    return (
        f"Handed {count_of(count, 'document')} over to {new_owner}." if count else "There was no document to hand over."
    )


def _describe_leaving(person: Person, new_owner: str, count: int) -> str:
    sentences = [f"{person.email} is deactivated."]
    if new_owner:
        sentences.append(_describe_hand_over(new_owner, count))
    elif _count_documents_of(person.email):
        sentences.append("The fallback owner stands in for their documents.")

    token_count = service_tokens_made_by(person).count()
    if token_count:
        sentences.append(f"Decide about the {count_of(token_count, 'service token')} that they made.")
    return " ".join(sentences)


def _reload_if_still_admin(request: SignedInRequest, message: str) -> HttpResponse:
    """An admin who has demoted or deactivated themselves may no longer open the page, so they are sent home."""
    if active_admins().contains(request.user):
        return reload_with_message(request, message)

    messages.success(request, message)
    return redirect("/")


def _count_documents_of(owner: str) -> OwnerCounts | None:
    return owners.count_documents(clock().today, owner=owner).get(owner)


def _find_owners_without_account(counts_by_owner: dict[str, OwnerCounts], query: str) -> list[OwnerCounts]:
    accounts = set(Person.objects.values_list("email", flat=True))

    found = []
    for owner, counts in counts_by_owner.items():
        if is_person(owner) and owner not in accounts and query.lower() in owner:
            found.append(counts)
    return found
