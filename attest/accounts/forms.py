import re
from typing import Any

from django import forms

from attest.accounts.actions import people, tokens
from attest.accounts.models import Person, Role, Scope, scopes_for
from attest.accounts.names import ADDRESS

SCOPE_DESCRIPTIONS = {
    Scope.FACTORS_READ: "fetch factors and rerank, as a retriever does",
    Scope.DOCUMENTS_READ: "list documents, with their titles and owners",
    Scope.DOCUMENTS_WRITE: "import documents",
    Scope.REVIEWS_WRITE: "record reviews in your name",
    Scope.HISTORY_READ: "read the history",
    Scope.METRICS_READ: "read the metrics",
}
ROLE_CHOICES = [
    (Role.MEMBER, "Member: reviews their own documents"),
    (Role.AUDITOR, "Auditor: also reads and exports everything"),
    (Role.ADMIN, "Admin: may do everything"),
]


def _email_field(label: str = "E-mail address", **attrs: Any) -> forms.CharField:
    """Not an `EmailField`: the one rule for addresses is that of `names`, which imports use too."""
    return forms.CharField(label=label, widget=forms.EmailInput(attrs))


def _password_field(label: str, *, autocomplete: str, required: bool = True, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, strip=False, widget=widget, required=required, help_text=help_text)


class FocusOnErrorForm(forms.Form):
    """Focuses the first field that has an error, which brings it into view however far down the page it is."""

    def get_context(self) -> dict[str, Any]:
        if self.errors:
            invalid = [field for field in self if field.errors]
            first = (invalid or self.visible_fields())[0]
            first.field.widget.attrs["autofocus"] = True
        return super().get_context()


class SignInForm(forms.Form):
    email = _email_field(autocomplete="username", autofocus=True)
    password = _password_field("Password", autocomplete="current-password", required=False)


class CodeForm(forms.Form):
    code = forms.CharField(widget=forms.TextInput({"autocomplete": "one-time-code", "autofocus": True}))


class FirstAdminForm(forms.Form):
    email = _email_field("Your e-mail address", autocomplete="username", autofocus=True)
    name = forms.CharField(label="Your name", required=False)
    password = _password_field(
        "Password",
        autocomplete="new-password",
        required=False,
        help_text="At least 12 characters. You can also set it later.",
    )


class NameForm(FocusOnErrorForm):
    name = forms.CharField(max_length=people.MAX_NAME_LENGTH, help_text="Shown beside your reviews from now on.")


class SetPasswordForm(FocusOnErrorForm):
    password = _password_field(
        "New password",
        autocomplete="new-password",
        help_text="At least 12 characters. Signs you out everywhere else.",
    )


class ChangePasswordForm(SetPasswordForm):
    current = _password_field(
        "Present password",
        autocomplete="current-password",
        help_text="Forgotten? Sign in again by a code or a link, and it is not asked for.",
    )
    field_order = ["current", "password"]


class DelegateForm(FocusOnErrorForm):
    email = _email_field("Delegate's e-mail address", autocomplete="off")


class ProfileForm(FocusOnErrorForm):
    name = forms.CharField(max_length=people.MAX_NAME_LENGTH, required=False)
    role = forms.ChoiceField(choices=ROLE_CHOICES)


class PersonForm(ProfileForm):
    email = _email_field(autocomplete="off")
    field_order = ["email", "name", "role"]


class MembersForm(FocusOnErrorForm):
    emails = forms.CharField(
        label="E-mail addresses",
        widget=forms.Textarea({"rows": 3}),
        help_text="Separated by commas or lines. Anyone without an account gets one, as a member.",
    )

    def clean_emails(self) -> list[str]:
        """Takes a list as a mail program copies it, with names and angle brackets."""
        without_quoted_names = re.sub(r'"[^"]*"', "", self.cleaned_data["emails"])

        emails = []
        for entry in re.split(r"[,;\n]", without_quoted_names):
            addresses = ADDRESS.findall(entry)
            if addresses:
                emails.extend(addresses)
            elif entry.strip():
                emails.append(entry.strip())  # so that it is refused by name, not dropped
        return emails


class TeamForm(MembersForm):
    name = forms.CharField(label="Team", help_text="As documents name it, such as #platform.")
    field_order = ["name", "emails"]


class HandOverForm(FocusOnErrorForm):
    new_owner = forms.CharField(label="New owner", help_text="An e-mail address or a team.")


class DeactivateForm(FocusOnErrorForm):
    new_owner = forms.CharField(
        label="Hand their documents to",
        required=False,
        help_text="An e-mail address or a team. Left empty, the fallback owner stands in.",
    )


class TokenForm(FocusOnErrorForm):
    name = forms.CharField(max_length=tokens.MAX_NAME_LENGTH, help_text="What will use it, such as “Intranet search”.")
    scopes = forms.MultipleChoiceField(label="It may", widget=forms.CheckboxSelectMultiple)

    def __init__(self, *args: Any, person: Person | None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        choices = [(scope, f"{SCOPE_DESCRIPTIONS[scope]} ({scope})") for scope in scopes_for(person)]
        self.fields["scopes"].choices = choices  # type: ignore[attr-defined]
