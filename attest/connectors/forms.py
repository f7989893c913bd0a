"""The form for each kind of connection. A secret is taken in and never shown, not even after a mistake."""

import re
from typing import Any

from django import forms

from attest.imports.models import Connection, Kind

SPACES = ("Spaces", "Space keys, with commas between. Leave it empty for all but personal spaces.")
# Each kind's fields, in order, with their labels and help.
FIELDS = {
    Kind.GIT: {
        "url": ("Repository", "Its https or ssh address, as you would give it to git clone."),
        "user": ("User name", "Only for https, and only where the host wants one beside the token."),
        "secret": (
            "Access token or SSH private key",
            "One that can only read. A public repository on https needs none.",
        ),
        "branch": ("Branch", "Leave it empty for the default branch."),
        "folder": ("Folder", "Where the pages are, such as docs. Leave it empty for the whole repository."),
        "base_url": ("Published at", "Where people read these pages, so that links to them are recognised."),
    },
    Kind.CONFLUENCE_CLOUD: {
        "url": ("Site", "Such as https://example.atlassian.net/wiki"),
        "user": ("Account's e-mail address", "Attest sees the pages that this account sees."),
        "secret": ("API token", "Made under Security in that Atlassian account."),
        "parts": SPACES,
    },
    Kind.CONFLUENCE_DATA_CENTER: {
        "url": ("Site", "Such as https://wiki.example.org"),
        "secret": ("Personal access token", "Attest sees the pages that the token's account sees."),
        "parts": SPACES,
    },
    Kind.SHAREPOINT: {
        "url": ("Site", "Such as https://example.sharepoint.com/sites/policies"),
        "tenant": ("Directory (tenant) ID", ""),
        "user": (
            "Application (client) ID",
            "An Entra application with the Graph application permission Sites.Read.All.",
        ),
        "secret": ("Client secret", "Its value, not its ID."),
        "parts": ("Libraries", "Their names, with commas between. Leave it empty for all."),
    },
}
FIRST = {"name": ("Name", "Starts the id of each of its documents, so it cannot be changed later.")}
LAST = {
    "default_owner": ("Default owner", "An e-mail address or a team, for documents that name no owner."),
    "schedule": ("Sync", ""),
}


class NeverShown(forms.Textarea):
    def format_value(self, value: Any) -> None:
        return None


class WithoutCredentials(forms.TextInput):
    def format_value(self, value: Any) -> str:
        return re.sub(r"(?i)(?<=https://)[^/]*@|(?<=//)[^/]*:[^/]*@", "", value or "")


class ConnectionForm(forms.ModelForm):
    secret = forms.CharField(
        required=False, max_length=20_000, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )
    base_url = forms.URLField(required=False, max_length=1000, assume_scheme="https")
    take_over = forms.BooleanField(required=False, label="It is the same source, in a new place")

    class Meta:
        model = Connection
        fields = ("name", "url", "tenant", "user", "parts", "branch", "folder", "base_url", "default_owner", "schedule")
        widgets = {"url": WithoutCredentials}

    def __init__(self, data: Any, connection: Connection) -> None:
        super().__init__(data, instance=connection)
        self.held_back = self.fields["take_over"]
        shown = ({} if connection.pk else FIRST) | FIELDS[Kind(connection.kind)] | LAST
        self.fields = {name: self.fields[name] for name in shown}
        for name, (label, help_text) in shown.items():
            self.fields[name].label, self.fields[name].help_text = label, help_text
        if connection.kind == Kind.GIT:
            self.fields["secret"].widget = NeverShown({"rows": 2, "autocomplete": "off", "spellcheck": "false"})
        else:
            for name in self.fields.keys() & {"user", "tenant"}:
                self.fields[name].required = True
        if connection.sealed_secret:
            self.fields["secret"].help_text = "One is stored. Leave this empty to keep it."
        if data and "take_over" in data:
            self.offer_take_over()

    def offer_take_over(self) -> None:
        self.fields["take_over"] = self.held_back
        self.order_fields(["name", "take_over"])
