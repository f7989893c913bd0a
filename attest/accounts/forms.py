import re
from typing import Any

from django import forms

from attest.accounts.actions import people, tokens
from attest.accounts.models import Person, Role, Scope, scopes_for
from attest.accounts.names import ADDRESS

PURPOSES = {
    Scope.FACTORS_READ: "fetch factors and rerank, as a retriever does",
    Scope.DOCUMENTS_READ: "list documents, with their titles and owners",
    Scope.DOCUMENTS_WRITE: "import documents",
    Scope.REVIEWS_WRITE: "record reviews in your name",
    Scope.HISTORY_READ: "read the history",
    Scope.METRICS_READ: "read the metrics",
}
ROLES = [
    (Role.MEMBER, "Member: reviews their own documents"),
    (Role.AUDITOR, "Auditor: also reads and exports everything"),
    (Role.ADMIN, "Admin: may do everything"),
]


def _email(label: str = "E-mail address", **attrs: Any) -> forms.CharField:
    """Not an `EmailField`: the one rule for addresses is that of `names`, which imports use too."""
    return forms.CharField(label=label, widget=forms.EmailInput(attrs))


def _password(label: str, autocomplete: str, **options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, strip=False, widget=widget, **options)


class SignInForm(forms.Form):
    email = _email(autocomplete="username", autofocus=True)
    password = _password("Password", "current-password", required=False)


class CodeForm(forms.Form):
    code = forms.CharField(widget=forms.TextInput({"autocomplete": "one-time-code", "autofocus": True}))


class FirstAdminForm(forms.Form):
    email = _email("Your e-mail address", autocomplete="username", autofocus=True)
    name = forms.CharField(label="Your name", required=False)
    password = _password(
        "Password", "new-password", required=False, help_text="At least 12 characters. You can also set it later."
    )


class NameForm(forms.Form):
    name = forms.CharField(max_length=people.MAX_NAME_LENGTH, help_text="Shown beside your reviews from now on.")


class NewPasswordForm(forms.Form):
    password = _password(
        "New password", "new-password", help_text="At least 12 characters. Signs you out everywhere else."
    )


class PasswordForm(NewPasswordForm):
    current = _password(
        "Present password",
        "current-password",
        help_text="Forgotten? Sign in again by a code or a link, and it is not asked for.",
    )
    field_order = ["current"]


class DelegateForm(forms.Form):
    email = _email("Delegate's e-mail address", autocomplete="off")


class ProfileForm(forms.Form):
    name = forms.CharField(max_length=people.MAX_NAME_LENGTH, required=False)
    role = forms.ChoiceField(choices=ROLES)


class PersonForm(ProfileForm):
    email = _email(autocomplete="off")
    field_order = ["email"]


class MembersForm(forms.Form):
    emails = forms.CharField(
        label="E-mail addresses",
        widget=forms.Textarea({"rows": 3}),
        help_text="Separated by commas or lines. Anyone without an account gets one, as a member.",
    )

    def clean_emails(self) -> list[str]:
        """Takes a list as a mail program copies it, with names and angle brackets."""
        entries = re.split(r"[,;\n]", re.sub(r'"[^"]*"', "", self.cleaned_data["emails"]))
        return [one for entry in entries if entry.strip() for one in ADDRESS.findall(entry) or [entry.strip()]]


class TeamForm(MembersForm):
    name = forms.CharField(label="Team", help_text="As documents name it, such as #platform.")
    field_order = ["name"]


class HeirForm(forms.Form):
    heir = forms.CharField(label="New owner", help_text="An e-mail address or a team.")


class LeaverForm(forms.Form):
    heir = forms.CharField(
        label="Hand their documents to",
        required=False,
        help_text="An e-mail address or a team. Left empty, the fallback owner stands in.",
    )


class TokenForm(forms.Form):
    name = forms.CharField(max_length=tokens.MAX_NAME_LENGTH, help_text="What will use it, such as “Intranet search”.")
    scopes = forms.MultipleChoiceField(label="It may", widget=forms.CheckboxSelectMultiple)

    def __init__(self, *args: Any, person: Person | None, **options: Any) -> None:
        super().__init__(*args, **options)
        choices = [(scope, f"{PURPOSES[scope]} ({scope})") for scope in scopes_for(person)]
        self.fields["scopes"].choices = choices  # type: ignore[attr-defined]
