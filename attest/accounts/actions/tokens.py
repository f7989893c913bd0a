"""Every change to an API token. Each is an event, so a cached token is valid until the log grows."""

import secrets
from collections.abc import Collection

from django.db.models import Q, QuerySet

from attest.accounts.hashing import hash_secret
from attest.accounts.models import Person, Token, scopes_for
from attest.accounts.names import parse_display_name
from attest.accounts.selectors import active_admins, find_account
from attest.core.errors import Forbidden, NotFound, Refused
from attest.history.events import Actor
from attest.history.log import Write, writing

MAX_NAME_LENGTH = 100
PREFIX_LENGTH = 15


def create(name: str, scopes: Collection[str], person: Person | None = None, *, actor: Actor) -> str:
    """Creates a token that acts for the person, or for no person. Returns its secret, which is not stored."""
    name = parse_display_name(name, MAX_NAME_LENGTH)
    if not name:
        raise Refused("Give the token a name that says what uses it.", "name")

    scopes = sorted(set(scopes))
    _check_scopes(scopes, person)

    secret = f"attest_{secrets.token_hex(24)}"
    prefix = secret[:PREFIX_LENGTH]
    with writing(actor) as write:
        if not _may_create(actor, person):
            raise Forbidden("You may only make tokens that act for you.")

        Token.objects.create(
            name=name,
            prefix=prefix,
            digest=hash_secret(secret),
            scopes=scopes,
            person=person,
            created_by=find_account(actor),
            created_at=write.now,
        )
        after = {"name": name, "prefix": prefix, "scopes": scopes, "person": person.email if person else None}
        write.record("token_created", subject=name, after=after)
    return secret


def revoke(key: str, among: QuerySet[Token], *, actor: Actor) -> str:
    """Revokes the token whose prefix, secret or name is `key`, and returns its name."""
    key = parse_display_name(key, MAX_NAME_LENGTH)
    with writing(actor) as write:
        matches = among.filter(Q(prefix=key) | Q(digest=hash_secret(key)) | Q(name=key), revoked_at=None)
        if not matches:
            raise NotFound("No token in use has that prefix or name.")
        if len(matches) > 1:
            prefixes = ", ".join(token.prefix for token in matches)
            raise Refused(f"Several tokens are named {key!r}. Give one of: {prefixes}.")

        name = matches[0].name
        revoke_all(write, matches)
    return name


def revoke_all(write: Write, tokens: QuerySet[Token]) -> None:
    """Revokes these tokens as part of a write that is under way."""
    in_use = tokens.filter(revoked_at=None)
    for token in in_use:
        write.record("token_revoked", subject=token.name, before={"prefix": token.prefix})
    in_use.update(revoked_at=write.now)


def _check_scopes(scopes: Collection[str], person: Person | None) -> None:
    allowed = scopes_for(person)
    refused = [scope for scope in scopes if scope not in allowed]
    if not refused:
        return

    names = ", ".join(refused)
    if person:
        raise Refused(f"{person.email} has the role {person.role}, which does not allow {names}.", "scopes")
    raise Refused(f"A token with {names} must act for a person: give --user.", "scopes")


def _may_create(actor: Actor, person: Person | None) -> bool:
    """People make their own tokens, an admin also those for no person, and the operator any."""
    if actor.is_operator:
        return True
    if person is None:
        return active_admins().filter(email=actor.email).exists()
    return Person.objects.filter(pk=person.pk, email=actor.email, is_active=True).exists()
