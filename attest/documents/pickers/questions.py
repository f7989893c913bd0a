"""Fields that suggest as one types, and a form that asks when what was typed is new or unclear.

The question comes back with the form, as radio buttons, so it needs no JavaScript and no session.
"""

from functools import cached_property
from hashlib import sha256
from typing import Any

from django import forms
from django.urls import reverse
from django.utils.datastructures import MultiValueDict
from msgspec import Struct

from attest.accounts.models import Person
from attest.core.errors import Refused
from attest.documents.pickers.directory import Directory

ANSWER_PREFIX = "answer-"
TAKE_ALL = f"{ANSWER_PREFIX}all"
MIN_QUESTIONS_TO_TAKE_ALL = 3


class Question(Struct):
    typed: str
    text: str
    options: dict[str, str]  # a label for each value
    as_typed: str = ""  # the option that takes the text as it stands, if there is one
    answer: str = ""

    @property
    def name(self) -> str:
        """It depends on the text, so that an answer does not pass to whatever is typed in its place."""
        return ANSWER_PREFIX + sha256(self.typed.encode()).hexdigest()[:12]


class SuggestingInput(forms.TextInput):
    """`suggestions.js` gives it a list of suggestions of this kind."""

    def __init__(self, kind: str, attrs: dict[str, Any] | None = None) -> None:
        super().__init__({"autocomplete": "off", "autocapitalize": "none", "spellcheck": "false", **(attrs or {})})
        self.kind = kind

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        return super().get_context(name, value, {**(attrs or {}), "data-suggest": reverse(f"suggest-{self.kind}")})


class SuggestingInputs(SuggestingInput):
    """One input for each line of its value, and an empty one to add another."""

    template_name = "forms/inputs.html"

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        context = super().get_context(name, value, attrs)
        lines = [line for line in (value or "").splitlines() if line.strip()] or [""]
        context["widget"].update(value=lines[0], further=[*lines[1:], ""], suggest_url=reverse(f"suggest-{self.kind}"))
        return context

    def value_from_datadict(self, data: Any, files: Any, name: str) -> str:
        return "\n".join(data.getlist(name)) if isinstance(data, MultiValueDict) else data.get(name, "")


class PickerField(forms.CharField):
    """It belongs in a `PickerForm`."""

    def identify(self, text: str, directory: Directory) -> str | Question:
        """Returns what the text stands for, or what to ask about it. Refuses a text that can stand for nothing."""
        raise NotImplementedError

    def choose(self, text: str, form: "PickerForm") -> Any:
        """Returns the field's cleaned value."""
        return form.choose(self, text) if text else ""


class PickerForm(forms.Form):
    """Not valid while it has an open question. `{{ form }}` shows them, and so does `forms/questions.html`."""

    def __init__(self, *args: Any, viewer: Person | None, **kwargs: Any) -> None:
        """A form that only admins reach needs no `viewer`."""
        super().__init__(*args, **kwargs)
        self.directory = Directory(viewer)
        self.questions: dict[str, Question] = {}

    def clean(self) -> dict[str, Any] | None:
        for name, field in self.fields.items():
            if not isinstance(field, PickerField) or name not in self.cleaned_data:
                continue
            if self.cleaned_data[name] and name not in self.changed_data:
                continue  # it is as the form offered it
            try:
                self.cleaned_data[name] = field.choose(self.cleaned_data[name], self)
            except Refused as refusal:
                self.add_error(name, str(refusal))

        if self.open_questions:
            self.add_error(None, "Nothing has been changed yet. Answer below, or correct what you typed.")
        return self.cleaned_data

    def choose(self, field: PickerField, text: str) -> str:
        """Returns what the text stands for, or an empty string while a question about it is open."""
        found = self.questions.get(text) or field.identify(text, self.directory)
        if isinstance(found, str):
            return found

        if self.data.get(found.name) in found.options:
            found.answer = self.data[found.name]
        elif found.name in self._taken_as_typed:
            found.answer = found.as_typed
        self.questions[text] = found
        return found.answer

    @property
    def open_questions(self) -> list[Question]:
        return [question for question in self.questions.values() if not question.answer]

    @property
    def take_all(self) -> str:
        """The value of the box that answers several questions at once. It covers only those that were shown."""
        names = [question.name for question in self.open_questions if question.as_typed]
        return " ".join(names) if len(names) >= MIN_QUESTIONS_TO_TAKE_ALL else ""

    @cached_property
    def _taken_as_typed(self) -> set[str]:
        return set(self.data.get(TAKE_ALL, "").split())
