"""Every change to a team. Each is an event."""

from collections.abc import Iterable

from django.db import transaction

from attest.accounts.actions import people
from attest.accounts.models import Person, Team
from attest.accounts.names import team_name
from attest.core.errors import Refused
from attest.history.events import Actor
from attest.history.log import Write, writing


@transaction.atomic
def add(name: str, emails: Iterable[str], *, actor: Actor) -> Team:
    """Puts people in a team. The team, and anyone who has no account, are created."""
    joining = [people.add(email, actor=actor) for email in emails]
    with writing(actor) as write:
        team, _ = Team.objects.get_or_create(name=team_name(name))
        for person in joining:
            if not team.members.contains(person):
                team.members.add(person)
                write.record("team_joined", subject=team.name, after={"member": person.email})
    return team


def remove(name: str, email: str, *, actor: Actor) -> None:
    with writing(actor) as write:
        team, person = _membership(name, email)
        if team.lead == person:
            _appoint(write, team, None)
        team.members.remove(person)
        write.record("team_left", subject=team.name, before={"member": person.email})


def set_lead(name: str, email: str, *, actor: Actor) -> None:
    """The lead is the member who hears of reminders that go unanswered."""
    with writing(actor) as write:
        _appoint(write, *_membership(name, email))


def _membership(name: str, email: str) -> tuple[Team, Person]:
    person = people.get(email)
    if team := person.teams.filter(name=team_name(name)).first():
        return team, person
    raise Refused(f"{person.email} is not in the team {team_name(name)}.", "email")


def _appoint(write: Write, team: Team, lead: Person | None) -> None:
    if team.lead != lead:
        before, after = ({"lead": person and person.email} for person in (team.lead, lead))
        team.lead = lead
        team.save(update_fields=["lead"])
        write.record("team_lead_changed", subject=team.name, before=before, after=after)
