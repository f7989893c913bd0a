from typing import Any, get_args

from django import forms

from attest.core.forms import RemembersShownForm
from attest.core.template_tags import words
from attest.documents import search
from attest.documents.filters import TRAIT_LABELS
from attest.documents.limits import MAX_COMMENT_LENGTH, MAX_DOCUMENTS
from attest.documents.models import Document
from attest.documents.outcomes import OUTCOMES
from attest.documents.pickers.owner_fields import OwnerField
from attest.documents.pickers.questions import PickerForm, SuggestingInput
from attest.documents.pickers.successor_field import SuccessorsField
from scoring.facts import Status, VersionState

OTHER_ACTIONS = ("snooze", "end_snooze", "not_mine", "flag", "track", "withdraw")


def _choices(*names: str) -> list[tuple[str, str]]:
    return [(name, words(name)) for name in names]


def _date_field(label: str) -> forms.DateField:
    return forms.DateField(
        label=label,
        required=False,
        input_formats=["%Y-%m-%d"],
        widget=forms.DateInput({"type": "date"}),
        error_messages={"invalid": "Write the date as year-month-day."},
    )


class SearchForm(forms.Form):
    q = forms.CharField(
        label="Search",
        required=False,
        max_length=search.MAX_LENGTH,
        widget=forms.SearchInput({"placeholder": "Words, id or URL"}),
    )
    status = forms.ChoiceField(
        required=False, choices=[("", "Any"), *_choices("tracked", *get_args(Status), "orphaned")]
    )
    owner = forms.CharField(required=False, widget=SuggestingInput("owners", {"placeholder": "Name or team"}))
    doc_class = forms.CharField(label="Class", required=False)
    only = forms.MultipleChoiceField(required=False, choices=TRAIT_LABELS, widget=forms.CheckboxSelectMultiple)
    due_from = _date_field("Due on or after")
    due_to = _date_field("Due on or before")
    after = forms.CharField(required=False)

    def clean_only(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.cleaned_data["only"]))


class PositionField(forms.IntegerField):
    """A position in the log."""

    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_value=10**18, **options)


class CommentField(forms.CharField):
    def to_python(self, value: Any) -> str:
        """A browser counts a line's end as one character, and sends it as two."""
        return (super().to_python(value) or "").replace("\r\n", "\n")


class ActionForm(forms.Form):
    """Behind every button that is about one document."""

    document = forms.CharField(strip=False)
    action = forms.ChoiceField(choices=_choices(*OUTCOMES, *OTHER_ACTIONS))
    version = forms.CharField(required=False, strip=False)
    seen = forms.CharField(required=False)
    as_of = PositionField(required=False)
    comment = CommentField(required=False, max_length=MAX_COMMENT_LENGTH)
    successors = SuccessorsField()
    fix_by = _date_field("Changes due by")
    owner = forms.CharField(required=False)
    days = forms.IntegerField(required=False)
    event = PositionField(required=False)

    def clean(self) -> dict[str, Any]:
        """An empty version is one that was seen; a missing one is not checked."""
        for field in ("version", "seen"):
            if field not in self.data:
                self.cleaned_data[field] = None
        return self.cleaned_data


class NewOwnerForm(PickerForm):
    owner = OwnerField(label="Who should own it (optional)")


class SuccessorsForm(PickerForm):
    successors = SuccessorsField(label="What replaces it (optional)")

    def __init__(self, *args: Any, retiring: Document, **options: Any) -> None:
        super().__init__(*args, **options)
        self.fields["successors"].retiring = retiring  # type: ignore[attr-defined]


class RoundForm(forms.Form):
    """What the review page's address says of a round through the queue."""

    started = forms.IntegerField(min_value=0, max_value=10**17)  # in microseconds since 1970
    of = forms.IntegerField(min_value=0, max_value=MAX_DOCUMENTS)


class DocumentForm(PickerForm):
    title = forms.CharField(required=False)
    url = forms.CharField(label="URL", required=False, help_text="Where people read it. Attest does not fetch it.")
    owner = OwnerField(help_text="A person, or a team such as #platform.")
    given_class = forms.CharField(label="Class", required=False, help_text="Such as runbook. If empty, rules decide.")
    review_interval = forms.CharField(required=False, help_text="Such as 6 months, or never. If empty, the policy's.")
    family = forms.CharField(required=False, help_text="A name shared by the versions of one document.")
    version_state = forms.ChoiceField(label="Place in its family", choices=_choices(*get_args(VersionState)))


class EditForm(RemembersShownForm, DocumentForm):
    pass


class AddForm(DocumentForm):
    id = forms.CharField(required=False, help_text="The key that retrievers use. If empty, the URL.")
    draft = forms.BooleanField(label="It is a draft that awaits approval", required=False)
    field_order = ["title", "url", "id"]
