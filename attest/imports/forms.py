"""The form for uploading a table, and the box for a source's `attest.toml`."""

from typing import Any

from django import forms

from attest.core.errors import Refused
from attest.imports.readers.config import FILE_NAME, parse_config
from attest.imports.readers.tables.table import MAX_TABLE_BYTES

CONFIG_EXAMPLE = """\
[keys]
"Review date" = "reviewed_at"
[states]
ratified = "approved"
[owners]
"@ada-l" = "ada@example.org"
"""


class ConfigField(forms.CharField):
    """A source's `attest.toml`."""

    def __init__(self) -> None:
        super().__init__(
            label=FILE_NAME,
            required=False,
            strip=False,  # so that an error's line is the one in the box
            help_text="Says what Attest cannot know: what a key or column holds, what a state means, who an owner is.",
            widget=forms.Textarea({"class": "code", "rows": 8, "spellcheck": "false", "placeholder": CONFIG_EXAMPLE}),
        )

    def to_python(self, value: Any) -> str:
        return str(value or "").replace("\r\n", "\n")

    def validate(self, value: str) -> None:
        try:
            parse_config(value)
        except Refused as error:
            raise forms.ValidationError(str(error)) from None


class UploadForm(forms.Form):
    table = forms.FileField(
        max_length=255,
        help_text=f"CSV, TSV, xlsx or JSON Lines, of up to {MAX_TABLE_BYTES >> 20} MiB.",
        widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx,.jsonl,.json"}),
    )
