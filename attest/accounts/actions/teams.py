"""Every change to a team. Each is an event."""

from collections.abc import Iterable

from django.db import transaction

from attest.accounts.actions import people
from attest.accounts.models import Person, Team
from attest.accounts.names import parse_team_name
from attest.accounts.selectors import get_person
from attest.core.errors import Refused
from attest.history.events import Actor
from attest.history.log import Write, writing


@transaction.atomic
def add(name: str, emails: Iterable[str], *, actor: Actor) -> Team:
    """Puts people in a team. The team, and anyone who has no account, are created."""
    members = [people.add(email, actor=actor) for email in emails]

    with writing(actor) as write:
        team, _ = Team.objects.get_or_create(name=parse_team_name(name))
        for person in members:
            if not team.members.contains(person):
                team.members.add(person)
                write.record("team_joined", subject=team.name, after={"member": person.email})
    return team


def remove(name: str, email: str, *, actor: Actor) -> None:
    """Takes a person out of a team. If they led it, it is left without a lead."""
    with writing(actor) as write:
        person = get_person(email)
        team = _get_team_of(person, name)
        if team.lead == person:
            _change_lead(write, team, None)

        team.members.remove(person)
        write.record("team_left", subject=team.name, before={"member": person.email})


def set_lead(name: str, email: str, *, actor: Actor) -> None:
    """The lead is the member who hears of reminders that go unanswered."""
    with writing(actor) as write:
        person = get_person(email)
        team = _get_team_of(person, name)
        if team.lead != person:
            _change_lead(write, team, person)


def _get_team_of(person: Person, name: str) -> Team:
    name = parse_team_name(name)
    team = person.teams.filter(name=name).first()
    if team is None:
        raise Refused(f"{person.email} is not in the team {name}.", "email")
    return team


def _change_lead(write: Write, team: Team, lead: Person | None) -> None:
    before = {"lead": team.lead.email if team.lead else None}
    after = {"lead": lead.email if lead else None}

    team.lead = lead
    team.save(update_fields=["lead"])
    write.record("team_lead_changed", subject=team.name, before=before, after=after)
