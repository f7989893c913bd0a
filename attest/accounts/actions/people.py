"""Every change to a person. Each is an event."""

from django.contrib.auth.hashers import make_password
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from attest.accounts.actions import tokens
from attest.accounts.models import Person, Role
from attest.accounts.names import address, label
from attest.core.errors import Conflict, NotFound, Refused
from attest.history.events import Actor
from attest.history.log import Write, writing

MAX_NAME_LENGTH = 200


def find(email: str) -> Person | None:
    return Person.objects.filter(email=address(email)).first()


def get(email: str) -> Person:
    if person := find(email):
        return person
    raise NotFound(f"{address(email)} has no account. An admin can add them.", "email")


def active(email: str) -> Person:
    if not (person := get(email)).is_active:
        raise Conflict(f"{person.email} is deactivated. An admin can reactivate them.", "email")
    return person


def admins() -> QuerySet[Person]:
    return Person.objects.filter(role=Role.ADMIN, is_active=True)


def is_last_admin(person: Person) -> bool:
    return list(admins()[:2]) == [person]


def add(email: str, role: str | None = None, name: str = "", *, actor: Actor, by_group: bool = False) -> Person:
    """Adds a person, by default as a member. Someone who is here already changes only in what is given."""
    name = label(name, MAX_NAME_LENGTH)
    with writing(actor) as write:
        if not find(email):
            facts = {"role": role or Role.MEMBER, "name": name, "by_group": by_group}
            write.record("person_added", subject=address(email), after=facts)
            return Person.objects.create(email=address(email), password=make_password(None), **facts)
        person = active(email)
        if role and role != Role.ADMIN:
            _keep_an_admin(person)
        _change(write, "role_changed", person, role=role or person.role)
        _change(write, "person_renamed", person, name=name or person.name)
        return person


def set_password(person: Person, password: str, *, actor: Actor) -> None:
    """Also ends the person's sessions, which are bound to the password's hash."""
    try:
        validate_password(password, person)
    except ValidationError as error:
        raise Refused(" ".join(error.messages), "password") from None
    person.set_password(password)
    with writing(actor) as write:
        active(person.email)
        person.save(update_fields=["password"])
        write.record("password_set", subject=person.email)


def add_delegate(person: Person, email: str, *, actor: Actor) -> None:
    with writing(actor) as write:
        if (delegate := active(email)) == active(person.email):
            raise Refused("Name someone else as the delegate.", "email")
        if not person.delegates.contains(delegate):
            person.delegates.add(delegate)
            write.record("delegate_added", subject=person.email, after={"delegate": delegate.email})


def remove_delegate(person: Person, email: str, *, actor: Actor) -> None:
    with writing(actor) as write:
        if person.delegates.contains(delegate := get(email)):
            person.delegates.remove(delegate)
            write.record("delegate_removed", subject=person.email, before={"delegate": delegate.email})


def deactivate(person: Person, *, actor: Actor) -> None:
    """Ends their password, sessions, links, tokens, teams and delegations. Reactivation brings none of them back."""
    with writing(actor) as write:
        _keep_an_admin(person := active(person.email))
        ties = {
            "teams": list(person.teams.values_list("name", flat=True)),
            "leads": list(person.leads.values_list("name", flat=True)),
            "delegates": list(person.delegates.values_list("email", flat=True)),
            "acts_for": list(person.acts_for.values_list("email", flat=True)),
        }
        for tie in ties:
            getattr(person, tie).clear()
        person.links.all().delete()
        tokens.revoke_within(write, person.tokens.all())
        Person.objects.filter(pk=person.pk).update(is_active=False, password=make_password(None))
        write.record("person_deactivated", subject=person.email, before=ties)


def reactivate(person: Person, *, actor: Actor) -> None:
    with writing(actor) as write:
        _change(write, "person_reactivated", get(person.email), is_active=True)


def _change(write: Write, kind: str, person: Person, **after: object) -> None:
    if (before := {field: getattr(person, field) for field in after}) != after:
        vars(person).update(after)
        person.save(update_fields=after)
        write.record(kind, subject=person.email, before=before, after=after)


def _keep_an_admin(leaving: Person) -> None:
    if is_last_admin(leaving):
        raise Conflict(f"{leaving.email} is the only admin. Make someone else an admin first.")
