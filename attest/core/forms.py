"""One look for every form: `{{ form }}` and `{{ field.as_field_group }}`."""

from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.forms.renderers import TemplatesSetting

from attest.core.errors import Forbidden, Refused


class Renderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


@contextmanager
def show_refusals_on(form: forms.BaseForm) -> Iterator[None]:
    """Catches a refusal and adds it to the form's errors, beside the field that it names, so nothing typed is lost."""
    try:
        yield
    except Forbidden:
        raise
    except Refused as error:
        field = error.field if error.field in form.fields else None
        form.add_error(field, str(error))
