"""Uploading a table, looking at what it would change, and confirming it."""

from datetime import date, datetime

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.formats import date_format
from django.views.decorators.csrf import csrf_protect

from attest.accounts.access import SignedIn, for_admins
from attest.accounts.models import Person
from attest.core.clock import clock
from attest.core.errors import NotFound, Refused, TooLarge
from attest.core.forms import shown_on
from attest.imports import runs, uploads
from attest.imports.models import Upload
from attest.imports.readers import tables
from attest.imports.records import Change
from attest.imports.redirects import to_source
from attest.imports.upload_forms import ENCODINGS, PreviewForm

AROUND_THE_FILE = 4096
LABELS = {"given_class": "class", "approval_state": "state", "reviewed_at": "reviewed", "url": "link"}


class UploadForm(forms.Form):
    table = forms.FileField(
        max_length=255,
        help_text=f"CSV, TSV, xlsx or JSON Lines, of up to {tables.MAX_BYTES >> 20} MiB.",
        widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx,.jsonl,.json"}),
    )


@for_admins
def upload(request: SignedIn) -> HttpResponse:
    """The CSRF check reads the whole body, so the route is exempt and `_take_file` makes it, after the size."""
    size = request.headers.get("Content-Length", "")
    if size.isdecimal() and int(size) > tables.MAX_BYTES + AROUND_THE_FILE:
        raise TooLarge(f"This file is larger than the limit of {tables.MAX_BYTES >> 20} MiB for a table.")
    return _take_file(request)


@csrf_protect
def _take_file(request: SignedIn) -> HttpResponse:
    form = UploadForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        return redirect("upload-preview", uploads.store(form.cleaned_data["table"], request.user).pk)
    return render(request, "sources/upload.html", {"form": form})


@for_admins
def preview(request: SignedIn, number: int) -> HttpResponse:
    if not (upload := Upload.objects.filter(pk=number, person=request.user).first()):
        raise NotFound("This upload has been imported or discarded, or is more than a day old. Upload the file again.")
    if "discard" in request.POST:
        upload.delete()
        return redirect("upload")
    encoding, summary = request.POST.get("encoding", ""), None
    try:
        table, unreadable = uploads.read(upload, encoding if encoding in ENCODINGS else ""), ""
    except Refused as error:
        table, unreadable = tables.Table(upload.name, []), str(error)
    form = PreviewForm(request.POST.dict(), table)
    if unreadable:
        form.add_error(None, _for_the_page(unreadable))
    if form.is_valid():
        with shown_on(form):
            if request.POST.get("confirm") == form.mark:
                summary = uploads.confirm(upload, table, form.choices())
                messages.success(request, f"{upload.name} is imported: {summary}.")
                return to_source(summary.source)
            summary = uploads.preview(upload, table, form.choices())
    context = {"upload": upload, "form": form, "summary": summary, "asked_again": "confirm" in request.POST}
    if summary:
        context["notes"] = [_for_the_page(note) for note in summary.notes]
        context["problems"] = [(one, _for_the_page(one.message)) for one in summary.problems[: runs.PROBLEMS_KEPT]]
        context["changed"] = summary.added + summary.updated + summary.gone + summary.forgotten
        context["changes"] = [(change, _fields(change)) for change in summary.changes]
    people = Person.objects.filter(is_active=True).order_by("email").values_list("email", "name")
    return render(request, "sources/preview.html", context | {"people": people})


def _for_the_page(message: str) -> str:
    """The readers name the command's options."""
    return message.replace("--date-order", "“Order of dates”").replace("--encoding", "encoding")


def _fields(change: Change) -> list[tuple[str, str, str]]:
    """The title has a column of its own."""
    return [
        (LABELS.get(field, field), _shown(before), _shown(after))
        for field, (before, after) in change.fields.items()
        if field != "title" or before
    ]


def _shown(value: object) -> str:
    if isinstance(value, date):
        return date_format(clock().local(value) if isinstance(value, datetime) else value)
    return ", ".join(value) if isinstance(value, tuple) else "yes" if value is True else str(value or "")
