from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django import forms
from django.http import QueryDict

from attest.documents import policies
from scoring.errors import InvalidPolicy
from scoring.keys import MAX_KEY_LENGTH
from scoring.policy import DEFAULT_PROFILE, read_new_policy
from scoring.rerank import KINDS, MAX_STRENGTH

MAX_SHADOW_HOURS = 24 * 30
MAX_COMMENT_LENGTH = 500
# Room to type into before the text scrolls away from its line numbers. With JavaScript the box grows.
SPARE_LINES = 20
SPARE_COLUMNS = 2


def _list_profile_choices() -> list[tuple[str, str]]:
    return [(name, f"The profile {name}, for every query") for name in policies.current().profiles]


@dataclass(frozen=True)
class LineNumbers:
    before: range
    faulty: int | None = None
    after: range = range(0)


class PolicyForm(forms.Form):
    policy = forms.CharField(
        label="Policy, as TOML",
        strip=False,
        help_text="A key that you leave out keeps its shipped value.",
        widget=forms.Textarea({"class": "code", "wrap": "off", "spellcheck": "false"}),
    )
    comment = forms.CharField(label="Why it changes", max_length=MAX_COMMENT_LENGTH, required=False)
    revision = forms.IntegerField(min_value=0, widget=forms.HiddenInput)  # at which the edit began

    faulty_line: int | None = None

    def __init__(self, data: Mapping[str, Any] | None = None, initial: dict[str, Any] | None = None) -> None:
        super().__init__(data, initial=initial)

        # The box is as large as its text, and scrolls together with the line numbers in a frame around both.
        lines = (self["policy"].value() or "").split("\n")
        self.rows = len(lines) + SPARE_LINES
        self.fields["policy"].widget.attrs.update(rows=self.rows, cols=max(map(len, lines)) + SPARE_COLUMNS)

    def clean_policy(self) -> str:
        text: str = self.cleaned_data["policy"]
        try:
            read_new_policy(text)
        except InvalidPolicy as error:
            self.faulty_line = error.line
            raise forms.ValidationError(str(error)) from None
        return text

    def line_numbers(self) -> LineNumbers:
        end = self.rows + 1
        if self.faulty_line is None:
            return LineNumbers(before=range(1, end))
        return LineNumbers(range(1, self.faulty_line), self.faulty_line, range(self.faulty_line + 1, end))

    def set_revision(self, revision: int) -> None:
        """Changes the revision that a bound form sends when it is submitted again."""
        self.data = {**dict(self.data.items()), "revision": revision}


class ShadowForm(forms.Form):
    """The candidate is the text that the editor sent, if any, and otherwise one of the profiles in force."""

    profile = forms.ChoiceField(label="Candidate", choices=_list_profile_choices)
    comment = forms.CharField(label="Why it changes", max_length=MAX_COMMENT_LENGTH, required=False)
    hours = forms.IntegerField(label="Hours to run", min_value=1, max_value=MAX_SHADOW_HOURS, initial=24)
    policy = forms.CharField(required=False, strip=False, widget=forms.HiddenInput)

    def __init__(self, data: QueryDict | None, *, edited_policy: str, comment: str) -> None:
        super().__init__(data, initial={"policy": edited_policy, "comment": comment})
        if edited_policy:
            del self.fields["profile"]
        else:
            del self.fields["comment"]


class WhyForm(forms.Form):
    a = forms.CharField(label="Document A", help_text="An id, a URL or a chunk’s key.", max_length=MAX_KEY_LENGTH)
    b = forms.CharField(label="Document B", max_length=MAX_KEY_LENGTH)
    at = forms.CharField(label="When", help_text="Such as 2026-03-01 09:14. Empty means now.", required=False)
    profile = forms.CharField(
        required=False, widget=forms.TextInput({"list": "profiles", "placeholder": DEFAULT_PROFILE})
    )
    score_kind = forms.ChoiceField(choices=[(kind, kind) for kind in KINDS], required=False)
    strength = forms.FloatField(
        min_value=0, max_value=MAX_STRENGTH, required=False, help_text="Empty means the score kind’s own."
    )
