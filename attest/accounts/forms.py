from typing import Any

from django import forms

from attest.accounts.actions import people, tokens
from attest.accounts.models import Person, Role, Scope, scopes_for
from attest.core.forms import RemembersShownForm

SCOPE_DESCRIPTIONS = {
    Scope.FACTORS_READ: "fetch factors and rerank, as a retriever does",
    Scope.DOCUMENTS_READ: "list documents, their people and changes",
    Scope.DOCUMENTS_WRITE: "import documents",
    Scope.REVIEWS_WRITE: "record reviews in your name",
    Scope.FLAGS_WRITE: "flag documents as out of date",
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
        invalid = [field for field in self if field.errors]
        # A `PickerForm`'s open question takes the focus itself.
        if invalid or (self.errors and not getattr(self, "open_questions", None)):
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
    name = forms.CharField(
        max_length=people.MAX_NAME_LENGTH, required=False, help_text="Shown beside your reviews from now on."
    )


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


class NameAndRoleForm(FocusOnErrorForm):
    name = forms.CharField(max_length=people.MAX_NAME_LENGTH, required=False)
    role = forms.ChoiceField(choices=ROLE_CHOICES)


class ProfileForm(RemembersShownForm, NameAndRoleForm):
    pass


class PersonForm(NameAndRoleForm):
    email = _email_field(autocomplete="off")
    field_order = ["email", "name", "role"]


class TokenForm(FocusOnErrorForm):
    name = forms.CharField(max_length=tokens.MAX_NAME_LENGTH, help_text="What will use it, such as “Intranet search”.")
    scopes = forms.MultipleChoiceField(label="It may", widget=forms.CheckboxSelectMultiple)

    def __init__(self, *args: Any, person: Person | None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        choices = [(scope, f"{SCOPE_DESCRIPTIONS[scope]} ({scope})") for scope in scopes_for(person)]
        self.fields["scopes"].choices = choices  # type: ignore[attr-defined]
