"""The form that each connector extends with its own fields, and the form for pasted links."""

import re
from typing import Any

from django import forms
from django.http import QueryDict

from attest.documents.pickers.owner_fields import OwnerField
from attest.documents.pickers.questions import PickerForm
from attest.imports.forms import ConfigField
from attest.imports.models import Schedule, Source

# Anything before the host of an https address, or a user with a password in any address.
CREDENTIALS_IN_URL = re.compile(r"(?<=https://)[^/]*@|(?<=//)[^/]*:[^/]*@", re.IGNORECASE)
# Every other field is stored in `Source.settings`, and logged.
NOT_SETTINGS = ("name", "take_over", "secret", "schedule", "show_changes")


class AddressInput(forms.TextInput):
    """Does not show a password or token that was typed into the address."""

    def format_value(self, value: Any) -> str:
        return CREDENTIALS_IN_URL.sub("", value or "")


class SecretTextarea(forms.Textarea):
    """For a secret of several lines. Like a password input, it is empty even after a mistake."""

    def __init__(self) -> None:
        super().__init__({"rows": 2, "autocomplete": "off", "spellcheck": "false"})

    def format_value(self, value: Any) -> None:
        return None


class AddressField(forms.CharField):
    widget = AddressInput

    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=1000, **options)


class SecretField(forms.CharField):
    """Never required here, because a stored secret may stand in for it."""

    widget = forms.PasswordInput({"autocomplete": "new-password"})

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, max_length=20_000, **options)


class ShowChangesField(forms.BooleanField):
    def __init__(self) -> None:
        super().__init__(
            required=False,
            label="Show reviewers the passages that changed",
            help_text=(
                "For each page that has changed since its review, Attest then stores the changed passages, the words "
                "around them and the editors' messages, encrypted. Admins and those who may review the page see them, "
                "even if the source would not let them read it. They stay out of mail, chat and the history, and are "
                "deleted at the next review or when you turn this off. Otherwise Attest stores no text, and reviewers "
                "see who edited the page and how many words changed."
            ),
        )


class ShowChangesForm(forms.Form):
    show_changes = ShowChangesField()


class ConfigForm(forms.Form):
    config = ConfigField()


class ConnectionForm(PickerForm):
    """A subclass adds `url`, an `AddressField`; `secret`, a `SecretField`, if it takes one; and any other settings."""

    name = forms.CharField(
        max_length=200, help_text="Starts the id of each of its documents, so it cannot be changed later."
    )
    take_over = forms.BooleanField(required=False, label="It is the same source, in a new place")
    default_owner = OwnerField(help_text="For documents that name no owner.")
    schedule = forms.TypedChoiceField(label="Sync", choices=Schedule.choices, coerce=int, initial=Schedule.HOURLY)

    def __init__(self, data: QueryDict | None = None, source: Source | None = None) -> None:
        """With a `source`, the form changes its connection."""
        super().__init__(data, viewer=None)

        for name in ("default_owner", "schedule"):
            self.fields[name] = self.fields.pop(name)  # after the subclass's fields

        if "take_over" not in self.data:
            del self.fields["take_over"]

        if source is not None:
            del self.fields["name"]
            self.initial = {**source.settings, "schedule": source.schedule}
            if source.encrypted_secret:
                self.fields["secret"].help_text = "One is stored. Leave this empty to keep it."

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if Source.objects.connected().filter(name=name).exists():
            raise forms.ValidationError("A connection with this name already exists.")
        return name

    def clean(self) -> dict[str, Any] | None:
        cleaned_data = super().clean()
        if self.open_questions and self.cleaned_data.get("secret"):
            self.add_error("secret", "Enter it again with your answer. A secret is never sent back to the browser.")
        return cleaned_data

    def offer_show_changes(self) -> None:
        self.fields["show_changes"] = ShowChangesField()

    def offer_take_over(self) -> None:
        self.fields["take_over"] = self.base_fields["take_over"]
        self.order_fields(["name", "take_over"])

    def get_settings(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if name not in NOT_SETTINGS}


class LinksForm(PickerForm):
    links = forms.CharField(
        widget=forms.Textarea({"class": "code", "rows": 12}), help_text="One to a line.", strip=False
    )
    owner = OwnerField(help_text="For those that have no owner yet.")
