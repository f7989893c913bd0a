"""The choices on an upload's preview. It has a field for each column and each owner's name that the table holds."""

from collections.abc import Mapping
from hashlib import sha256
from itertools import islice
from typing import Any

from django import forms

from attest.accounts.names import owner_name
from attest.core.errors import Refused
from attest.imports import owners
from attest.imports.readers import columns, values
from attest.imports.readers.tables import Table
from attest.imports.uploads import Choices

MOST_COLUMNS = 200
FIELDS = [("", "Ignore"), *columns.LABELS.items()]
ENCODINGS = {
    "": "Find out",
    "utf-8": "UTF-8",
    "cp1252": "Western European (Windows)",
    "mac_roman": "Western European (Mac)",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp932": "Japanese",
    "cp949": "Korean",
    "gb18030": "Simplified Chinese",
    "cp950": "Traditional Chinese",
}


class PreviewForm(forms.Form):
    source = forms.CharField(label="Source's name", max_length=200, help_text="The same for each edition.")
    holds = forms.ChoiceField(label="Each row is", choices={"documents": "A document", "reviews": "A past review"})
    date_order = forms.ChoiceField(
        label="Order of dates", required=False, choices={"": "Find out", "dmy": "Day first", "mdy": "Month first"}
    )
    encoding = forms.ChoiceField(required=False, choices=ENCODINGS)
    complete = forms.BooleanField(
        required=False, label="Documents that an earlier edition had, and this one lacks, have left"
    )

    def __init__(self, posted: Mapping[str, Any], table: Table) -> None:
        """Whatever was not posted is guessed."""
        guess = columns.guess(table.headers)
        data = {"source": table.name[:200], "holds": "reviews" if columns.lists_reviews(guess) else "documents"}
        super().__init__(data | {f"column-{index}": field for field, index in guess.items()} | dict(posted))
        self.columns, self.owners, self.mapping = [], [], dict[str, int]()
        for index, header in enumerate(table.headers[:MOST_COLUMNS]):
            examples = [values.shown(row[index] or "") for row in islice(table.rows, 50) if row[index]][:2]
            if header or examples:
                label = header or f"Column {index + 1}"
                self.fields[key := f"column-{index}"] = forms.ChoiceField(label=label, required=False, choices=FIELDS)
                self.columns.append((self[key], examples))
                if self.data.get(key):
                    self.mapping.setdefault(self.data[key], index)
        for name in owners.names(table, self.mapping) if self.data["holds"] == "documents" else ():
            key = f"owner-{_digest(name.text)}"
            widget = forms.TextInput({"list": "people", "placeholder": "Keep as a team"})
            self.fields[key] = forms.CharField(label=name.text, required=False, widget=widget)
            self.data.setdefault(key, name.owner)  # type: ignore[attr-defined]
            self.owners.append((self[key], name))

    @property
    def mark(self) -> str:
        """Changes with any choice but an owner's, so that a confirmation is of what was shown."""
        return _digest(str([self[key].data or "" for key in self.fields if not key.startswith("owner-")]))

    def clean(self) -> None:
        for field, _ in self.columns:
            if field.data and field.name != f"column-{self.mapping[field.data]}":
                self.add_error(field.name, "An earlier column is read as this too. Ignore one of them.")
        for field, _ in self.owners:
            try:
                self.cleaned_data[field.name] = owner_name(self.cleaned_data.get(field.name, ""))
            except Refused as error:
                self.add_error(field.name, str(error))

    def choices(self) -> Choices:
        data = self.cleaned_data
        return Choices(
            source=data["source"],
            reviews=data["holds"] == "reviews",
            complete=data["complete"],
            date_order=data["date_order"] or None,
            columns=self.mapping,
            owners={name.text: data[field.name] for field, name in self.owners if data[field.name] or name.owner},
        )


def _digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:12]
