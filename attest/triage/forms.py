from typing import Any

from django import forms
from django.http import QueryDict

from attest.core.errors import Refused
from attest.documents.models import Document
from attest.documents.pickers.owner_fields import OwnerField
from attest.documents.pickers.questions import PickerForm
from scoring.rules import Rule, normalise_class_name


class RuleForm(forms.Form):
    """Adds a rule, or replaces the one at `position`. A valid form has the rule in `cleaned_data["rule"]`."""

    doc_class = forms.CharField(label="Class", max_length=100, widget=forms.TextInput({"list": "classes"}))
    title_pattern = forms.CharField(
        required=False, max_length=1000, help_text="A regular expression (RE2), found anywhere in the title."
    )
    path_prefix = forms.CharField(required=False, max_length=1000, help_text="Such as ops/runbooks/")
    space = forms.CharField(required=False, max_length=1000)
    template = forms.CharField(required=False, max_length=1000)
    position = forms.IntegerField(required=False, min_value=0, max_value=10_000, widget=forms.HiddenInput)

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        if self.errors:
            return values

        try:
            values["rule"] = Rule(
                doc_class=normalise_class_name(values["doc_class"]),
                title_pattern=values["title_pattern"],
                path_prefix=values["path_prefix"],
                space=values["space"],
                template=values["template"],
            )
        except ValueError as error:
            raise forms.ValidationError(f"{error}.") from None
        return values


class TrackForm(PickerForm):
    """`row_owners` is what was typed in the ticked rows, by public id. It comes back in `cleaned_data`, resolved."""

    owner = OwnerField(label="Owner where a row has none")
    per_week = forms.IntegerField(label="First reviews a week, for each owner", initial=5, min_value=1, max_value=100)

    def __init__(self, data: QueryDict | None, row_owners: dict[str, str]) -> None:
        super().__init__(data, viewer=None)
        self.row_owners = row_owners

    def clean(self) -> dict[str, Any] | None:
        documents = Document.objects.with_ids(self.row_owners)
        present_owners = dict(documents.values_list("public_id", "owner__name"))

        chosen = dict(self.row_owners)
        for public_id, text in self.row_owners.items():
            if text and text != present_owners.get(public_id):
                try:
                    chosen[public_id] = self.choose(OwnerField(), text)
                except Refused as refusal:
                    self.add_error(None, f"{public_id}: {refusal}")

        self.cleaned_data["row_owners"] = chosen
        return super().clean()
