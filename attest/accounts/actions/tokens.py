"""API tokens. Every change to one is an event, so a copy in memory is good while the log's length stands."""

import secrets
from collections.abc import Collection
from hashlib import sha256

from django.db.models import Q, QuerySet

from attest.accounts.models import Person, Role, Token, scopes_for
from attest.accounts.names import label
from attest.core.errors import Forbidden, NotFound, Refused
from attest.history.events import Actor
from attest.history.log import Write, writing

MAX_NAME_LENGTH = 100
PREFIX_LENGTH = 15


def digest(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()


def usable() -> QuerySet[Token]:
    return Token.objects.filter(revoked_at=None).exclude(person__is_active=False).select_related("person")


def create(name: str, scopes: Collection[str], person: Person | None = None, *, actor: Actor) -> str:
    """Returns the secret, which is not kept. People make their own tokens; only an admin makes one for no person."""
    if not (name := label(name, MAX_NAME_LENGTH)):
        raise Refused("Give the token a name that says what uses it.", "name")
    if beyond := ", ".join(sorted(set(scopes) - set(scopes_for(person)))):
        if person:
            raise Refused(f"{person.email} has the role {person.role}, which does not allow {beyond}.", "scopes")
        raise Refused(f"A token with {beyond} must act for a person: give --user.", "scopes")
    secret = f"attest_{secrets.token_hex(24)}"
    with writing(actor) as write:
        makers = Person.objects.filter(Q(pk=person.pk) if person else Q(role=Role.ADMIN))
        if actor.email and not makers.filter(email=actor.email).exists():
            raise Forbidden("You may only make tokens that act for you.")
        facts = {"name": name, "prefix": secret[:PREFIX_LENGTH], "scopes": sorted(set(scopes))}
        Token.objects.create(**facts, digest=digest(secret), person=person, created_at=write.now)
        write.record("token_created", subject=name, after=facts | {"person": person and person.email})
    return secret


def revoke(key: str, among: QuerySet[Token], *, actor: Actor) -> str:
    """Finds the token by its prefix, its secret or its name, and returns the name."""
    key = label(key, MAX_NAME_LENGTH)
    with writing(actor) as write:
        found = among.filter(Q(prefix=key) | Q(digest=digest(key)) | Q(name=key), revoked_at=None)
        if not found:
            raise NotFound("No token in use has that prefix or name.")
        if len(found) > 1:
            raise Refused(f"Several tokens are named {key!r}. Give one of: {', '.join(one.prefix for one in found)}.")
        revoke_within(write, found)
    return found[0].name


def revoke_within(write: Write, doomed: QuerySet[Token]) -> None:
    for token in (live := doomed.filter(revoked_at=None)):
        write.record("token_revoked", subject=token.name, before={"prefix": token.prefix})
    live.update(revoked_at=write.now)
