"""The people and teams that Attest knows, and which of them a typed name stands for."""

from collections import defaultdict
from functools import cached_property

from django.db.models import Exists, OuterRef
from msgspec import Struct
from rapidfuzz import fuzz, process

from attest.accounts.models import Owner, Person, Team
from attest.accounts.names import MAX_NAME_LENGTH, is_person, name_words, parse_owner
from attest.core.errors import Refused
from attest.documents import permissions
from attest.documents.models import Delegation

MAX_SUGGESTIONS = 10
MAX_SIMILAR = 5
MIN_SIMILARITY = 80  # of 100


class Contact(Struct, frozen=True):
    owner: str  # an address or a team's name
    name: str = ""
    is_active: bool = True

    @property
    def label(self) -> str:
        """As a mail program writes it, unless `parse_owner` could not read that back."""
        label = f"{self.name} <{self.owner}>"
        if self.name and "@" not in self.name and label.isprintable() and len(label) <= MAX_NAME_LENGTH:
            return label
        return self.owner

    @property
    def mailbox(self) -> str:
        """An address up to its @, or the whole of a team's name."""
        return self.owner.partition("@")[0] if is_person(self.owner) else self.owner


class Directory:
    """What one viewer may learn of them. With no viewer, everything.

    A member is offered only their teammates, their delegates, and the owners and delegates of documents that they may
    see. Anyone else they find only by the whole name or address.
    """

    def __init__(self, viewer: Person | None) -> None:
        self.viewer = viewer

    def get(self, owner: str) -> Contact | None:
        return self._accounts_and_teams.get(owner) or self._listed.get(owner)

    def find(self, text: str) -> list[Contact]:
        """Those whom the text names exactly: by address, by a team's name, or by a person's whole name."""
        owner = parse_owner(text)
        exact = self.get(owner)
        if is_person(owner) or owner.startswith(("#", "@")) or owner in self._accounts_and_teams:
            return [exact] if exact else []

        # A table may have brought in "Kim Park" as a team that nobody is in. Whoever types that means Kim.
        namesakes = self._people_by_name.get(name_words(owner), [])
        active = [contact for contact in namesakes if contact.is_active]
        return active or namesakes or ([exact] if exact else [])

    def suggest(self, text: str, *, teams: bool = True) -> list[Contact]:
        """Those whose name or address holds each of the text's words. Words that begin so come first."""
        words = name_words(text)
        found = []
        for contact, spelling in self._spellings.items():
            if all(word in spelling for word in words) and (teams or is_person(contact.owner)):
                inside_words = sum(f" {word}" not in spelling for word in words)
                found.append((inside_words, contact.label.casefold(), contact))
        return [contact for *_, contact in sorted(found, key=lambda match: match[:2])[:MAX_SUGGESTIONS]]

    def find_similar(self, owner: str, *, teams: bool = True) -> list[Contact]:
        """Those of whom this may be a part or a misspelling."""
        typed = Contact(owner)
        contacts = [contact for contact in self._spellings if teams or is_person(contact.owner)]
        comparisons = [(typed.mailbox, [contact.mailbox for contact in contacts])]
        if not is_person(owner):
            comparisons.append((owner, [contact.name.lower() for contact in contacts]))

        similar = []
        for text, spellings in comparisons:
            matches = process.extract(text, spellings, scorer=fuzz.ratio, score_cutoff=MIN_SIMILARITY)
            similar += [contacts[index] for _, _, index in matches]
        if name_words(owner) and not is_person(owner):
            similar += self.suggest(owner, teams=teams)
        return list(dict.fromkeys(similar))[:MAX_SIMILAR]

    @cached_property
    def _accounts_and_teams(self) -> dict[str, Contact]:
        people = [Contact(*row) for row in Person.objects.values_list("email", "name", "is_active")]
        teams = [Contact(name) for name in Team.objects.values_list("name", flat=True)]
        return {contact.owner: contact for contact in (*people, *teams)}

    @cached_property
    def _listed(self) -> dict[str, Contact]:
        """Those who may be offered to the viewer."""
        visible = permissions.visible_to(self.viewer)
        owns = Exists(visible.filter(owner=OuterRef("pk")))
        delegations = Delegation.objects.filter(Exists(visible.filter(pk=OuterRef("document"))))
        is_delegate = Exists(delegations.filter(delegate=OuterRef("pk")))
        owners = set(Owner.objects.filter(owns | is_delegate).values_list("name", flat=True))

        if self.viewer is None or self.viewer.sees_everything:
            owners.update(self._accounts_and_teams)
        else:
            owners.update(_list_colleagues(self.viewer))
        return {owner: self._accounts_and_teams.get(owner, Contact(owner)) for owner in sorted(owners)}

    @cached_property
    def _spellings(self) -> dict[Contact, str]:
        """The words of each one that may be offered, with a space before each word."""
        active = [contact for contact in self._listed.values() if contact.is_active]
        return {contact: " ".join(["", *name_words(f"{contact.name} {contact.owner}")]) for contact in active}

    @cached_property
    def _people_by_name(self) -> dict[frozenset[str], list[Contact]]:
        """Someone who has given no name goes by that in their address, as in kim.park@example.org."""
        by_name = defaultdict(list)
        for contact in (self._listed | self._accounts_and_teams).values():
            words = name_words(contact.name or contact.mailbox)
            if is_person(contact.owner) and len(words) >= (1 if contact.name else 2):
                by_name[words].append(contact)
        return by_name


def resolve_owner(text: str, viewer: Person | None) -> str:
    """Returns the owner that an address, a team's name or a person's name stands for, known to Attest or not."""
    contacts = Directory(viewer).find(text) if text.strip() else []
    if len(contacts) > 1:
        addresses = ", ".join(contact.owner for contact in contacts)
        raise Refused(f"Several people are called “{text}”. Give one of: {addresses}.", "owner")
    return contacts[0].owner if contacts else parse_owner(text)


def _list_colleagues(person: Person) -> set[str]:
    teams = person.teams.all()
    teammates = Person.objects.filter(teams__in=teams).values_list("email", flat=True)
    delegates = [other.email for other in (*person.delegates.all(), *person.acts_for.all())]
    return {person.email, *teammates, *delegates, *(team.name for team in teams)}
