"""Every change to a person. Each is an event."""

from django.contrib.auth.hashers import make_password
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction

from attest.accounts.actions import tokens
from attest.accounts.models import Person, Role
from attest.accounts.names import parse_address, parse_display_name
from attest.accounts.selectors import find_person, get_active_person, get_person, is_last_admin
from attest.core.errors import Conflict, Refused
from attest.history.events import Actor
from attest.history.log import Write, writing

MAX_NAME_LENGTH = 200


def add(email: str, role: str | None = None, name: str = "", *, actor: Actor, by_group: bool = False) -> Person:
    """Adds a person, by default as a member. Someone who has an account changes only in what is given."""
    name = parse_display_name(name, MAX_NAME_LENGTH)
    with writing(actor) as write:
        if find_person(email) is None:
            return _create(write, parse_address(email), role or Role.MEMBER, name, by_group)

        person = get_active_person(email)
        if role and role != Role.ADMIN:
            _check_not_last_admin(person)
            person.links_made.all().delete()  # only an admin may hold a way into another's account
        if role:
            _set_field(write, person, "role", role, event="role_changed")
        if name:
            _set_field(write, person, "name", name, event="person_renamed")
        return person


@transaction.atomic
def admit(email: str, role: str | None = None, name: str = "", *, actor: Actor) -> Person:
    """As `add`, for an admin's own choice: from now on they need no group of the identity provider to sign in."""
    person = add(email, role, name, actor=actor)
    with writing(actor) as write:
        _set_field(write, person, "by_group", False, event="person_admitted")
    return person


def add_new(email: str, role: str, name: str, *, actor: Actor) -> Person:
    """As `add`, but refuses someone who has an account, so that their role is not replaced by mistake."""
    existing = find_person(email)
    if existing is None:
        return add(email, role, name, actor=actor)

    message = f"{existing.email} has an account already."
    if not existing.is_active:
        message += " It is deactivated: reactivate it on their page."
    elif existing.by_group:
        message += " It depends on a group of the identity provider: change that on their page."
    raise Conflict(message, "email")


def rename(person: Person, name: str, *, actor: Actor) -> None:
    """An empty name clears it."""
    name = parse_display_name(name, MAX_NAME_LENGTH)
    with writing(actor) as write:
        _set_field(write, get_active_person(person.email), "name", name, event="person_renamed")


def set_password(person: Person, password: str, *, actor: Actor) -> None:
    """Also ends the person's sessions, which are bound to the password's hash."""
    try:
        validate_password(password, person)
    except ValidationError as error:
        raise Refused(" ".join(error.messages), "password") from None

    # Hashing is slow, so it is done before the lock is taken.
    person.set_password(password)
    with writing(actor) as write:
        get_active_person(person.email)  # refuses if they were deactivated meanwhile
        person.save(update_fields=["password"])
        write.record("password_set", subject=person.email)


def add_delegate(person: Person, email: str, *, actor: Actor) -> None:
    with writing(actor) as write:
        delegate = get_active_person(email)
        person = get_active_person(person.email)
        if delegate == person:
            raise Refused("Name someone else as the delegate.", "email")

        if not person.delegates.contains(delegate):
            person.delegates.add(delegate)
            write.record("delegate_added", subject=person.email, after={"delegate": delegate.email})


def remove_delegate(person: Person, email: str, *, actor: Actor) -> None:
    with writing(actor) as write:
        delegate = get_person(email)
        if person.delegates.contains(delegate):
            person.delegates.remove(delegate)
            write.record("delegate_removed", subject=person.email, before={"delegate": delegate.email})


def deactivate(person: Person, *, actor: Actor) -> None:
    """Ends their password, sessions, tokens, teams and delegations, and the links made for or by them.

    Reactivation brings none of them back. Callers use `handovers.deactivate`, which also sees to documents.
    """
    with writing(actor) as write:
        person = get_active_person(person.email)
        _check_not_last_admin(person)

        before = {
            "teams": [team.name for team in person.teams.all()],
            "leads": [team.name for team in person.leads.all()],
            "delegates": [delegate.email for delegate in person.delegates.all()],
            "acts_for": [delegator.email for delegator in person.acts_for.all()],
        }
        person.teams.clear()
        person.leads.clear()
        person.delegates.clear()
        person.acts_for.clear()
        person.links.all().delete()
        person.links_made.all().delete()
        tokens.revoke_all(write, person.tokens.all())

        person.is_active = False
        person.deactivated_at = write.now
        person.set_unusable_password()
        person.save(update_fields=["is_active", "deactivated_at", "password"])
        write.record("person_deactivated", subject=person.email, before=before)


def reactivate(person: Person, *, actor: Actor) -> None:
    with writing(actor) as write:
        person = get_person(person.email)
        _set_field(write, person, "is_active", True, event="person_reactivated")


def _create(write: Write, email: str, role: str, name: str, by_group: bool) -> Person:
    write.record("person_added", subject=email, after={"role": role, "name": name, "by_group": by_group})
    return Person.objects.create(email=email, role=role, name=name, by_group=by_group, password=make_password(None))


def _set_field(write: Write, person: Person, field: str, value: object, *, event: str) -> None:
    """Saves one field and records the event, unless the field has that value already."""
    previous = getattr(person, field)
    if previous == value:
        return

    setattr(person, field, value)
    person.save(update_fields=[field])
    write.record(event, subject=person.email, before={field: previous}, after={field: value})


def _check_not_last_admin(person: Person) -> None:
    if is_last_admin(person):
        raise Conflict(f"{person.email} is the only admin. Make someone else an admin first.")
