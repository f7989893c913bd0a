"""The fields in which a person or a team is named."""

import re
from typing import Any

from attest.accounts.names import ADDRESS, is_person, parse_owner, parse_team_name
from attest.core.errors import Refused
from attest.documents import permissions
from attest.documents.pickers.directory import Contact, Directory
from attest.documents.pickers.questions import PickerField, PickerForm, Question, SuggestingInput, SuggestingInputs


class OwnerField(PickerField):
    """A person or a team. Naming an owner lets that address in, so it asks before it takes a new one."""

    widget = SuggestingInput("owners", {"placeholder": "A name, an address or a team"})
    takes_teams = True

    def __init__(self, *, required: bool = False, **options: Any) -> None:
        super().__init__(required=required, **options)

    def identify(self, text: str, directory: Directory) -> str | Question:
        owner = parse_owner(text)
        contacts = [contact for contact in directory.find(text) if self.takes_teams or is_person(contact.owner)]
        if not contacts:
            return self._ask_about_unknown(text, owner, directory)
        if not contacts[0].is_active:
            raise Refused(f"{contacts[0].owner} is deactivated. An admin can reactivate them.")
        if len(contacts) > 1:
            return Question(text, f"Several people are called “{text}”. Which do you mean?", _label(contacts))
        return contacts[0].owner

    def offer_new(self, owner: str, directory: Directory) -> str:
        """Returns the label of the option that takes an unknown owner, or refuses that owner."""
        if not is_person(owner):
            return f"A new team, “{owner}”. The fallback owner stands in until it has members."
        if directory.viewer:
            permissions.check_may_name(directory.viewer.acting(), owner)
        return f"{owner}, as typed. Whoever has this address will be able to sign in."

    def _ask_about_unknown(self, text: str, owner: str, directory: Directory) -> Question:
        options = _label(directory.find_similar(owner, teams=self.takes_teams))
        try:
            options[owner] = self.offer_new(owner, directory)
        except Refused as refusal:
            if not options:
                raise
            return Question(text, f"{refusal} Or did you mean:", options)
        return Question(text, f"Attest does not know “{text}”. Whom do you mean?", options, as_typed=owner)


class NewOwnerField(OwnerField):
    """Whoever takes over another's documents, which a team with nobody in it cannot."""

    def offer_new(self, owner: str, directory: Directory) -> str:
        if not is_person(owner):
            raise Refused(f"No person or team is called “{owner}”.")
        return super().offer_new(owner, directory)


class DelegateField(OwnerField):
    """Someone who may sign in already."""

    widget = SuggestingInput("people", {"placeholder": "A name or an address"})
    takes_teams = False

    def offer_new(self, owner: str, directory: Directory) -> str:
        if is_person(owner):
            raise Refused(f"{owner} has no account and owns no document. An admin can add them.")
        raise Refused(f"No person is called “{owner}”.")


class MembersField(OwnerField):
    """Several people. It also takes a list as a mail program copies it, with names and angle brackets."""

    widget = SuggestingInputs("people", {"placeholder": "A name or an address"})
    takes_teams = False

    def choose(self, text: str, form: PickerForm) -> list[str]:
        entries = []
        for line in text.splitlines():
            entries += self._split(line, form.directory)
        if not entries:
            raise Refused("Name at least one person.")
        return [form.choose(self, entry) for entry in entries]

    def offer_new(self, owner: str, directory: Directory) -> str:
        if not is_person(owner):
            raise Refused(f"“{owner}” is not an e-mail address, and no person is called that.")
        return f"{owner}, as typed. Whoever has this address gets an account, as a member."

    def _split(self, line: str, directory: Directory) -> list[str]:
        # The comma in "Park, Kim" does not separate two people.
        if line.count(",") == 1 and line.count("@") <= 1 and self._is_one_name(line, directory):
            return [line.strip()]

        entries = []
        for entry in re.split(r"[,;]", re.sub(r'"[^"]*"\s*(?=<)', "", line)):
            entries += ADDRESS.findall(entry) or [entry.strip()]
        return [entry for entry in entries if entry]

    def _is_one_name(self, line: str, directory: Directory) -> bool:
        name = line.partition("<")[0]
        return "@" not in name and bool(directory.find(name))


class TeamField(PickerField):
    """The name of a team to be made. It asks only if that is close to another team's."""

    def identify(self, text: str, directory: Directory) -> str | Question:
        name = parse_team_name(text)
        similar = [contact for contact in directory.find_similar(name) if not is_person(contact.owner)]
        if directory.get(name) or not similar:
            return name

        options = _label(similar) | {name: f"A new team, “{name}”"}
        return Question(text, f"There is a team with a name like “{name}”. Which do you mean?", options, as_typed=name)


def _label(contacts: list[Contact]) -> dict[str, str]:
    return {contact.owner: contact.label for contact in contacts}
