from typing import Any

import msgspec
from django import forms

from attest.history.models import Issued
from attest.reports.exports import ExportOptions
from attest.reports.filters import DATE_FILTERS, HELP_TEXTS, filter_label
from attest.reports.formats.catalogue import FORMATS
from attest.reports.kinds.catalogue import Report
from attest.reports.pack.export import PackOptions
from scoring.keys import MAX_KEY_LENGTH


class ExportForm(forms.Form):
    """Has a field for each of the report's filters, and offers the report's formats."""

    def __init__(self, report: Report, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in report.filters:
            self.fields[name] = _build_filter_field(name)

        choices = [(name, FORMATS[name].label) for name in report.formats]
        self.fields["format"] = forms.ChoiceField(choices=choices, initial="csv")

    def to_options(self) -> ExportOptions:
        return msgspec.convert(self.cleaned_data, ExportOptions)


class PackForm(forms.Form):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["from"] = _build_filter_field("from", required=True)
        self.fields["to"] = _build_filter_field("to", required=True)
        self.fields["doc_class"] = _build_filter_field("doc_class")
        self.fields["doc_class"].help_text += " Leave it empty for all."

    def to_options(self) -> PackOptions:
        return msgspec.convert(self.cleaned_data, PackOptions)


class CheckpointForm(forms.Form):
    issued = forms.ModelChoiceField(Issued.objects.all())


class KeyForm(forms.Form):
    # A retriever's key is not trimmed either, and a stray space is worth finding.
    key = forms.CharField(label="Id, link or path", max_length=MAX_KEY_LENGTH, strip=False)
    source = forms.CharField(label="Source (optional)", max_length=MAX_KEY_LENGTH, required=False)


def _build_filter_field(name: str, required: bool = False) -> forms.Field:
    label = filter_label(name)
    if name in DATE_FILTERS:
        widget = forms.DateInput(format="%Y-%m-%d", attrs={"type": "date"})
        return forms.DateField(label=label, help_text=HELP_TEXTS[name], required=required, widget=widget)
    return forms.CharField(label=label, help_text=HELP_TEXTS[name], required=required)
