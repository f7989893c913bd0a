"""The pages for uploading a table, looking at what it would change, and confirming it."""

from datetime import date, datetime
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.formats import date_format
from django.views.decorators.csrf import csrf_exempt, csrf_protect
from msgspec.structs import replace

from attest.accounts.access import SignedInRequest, for_admins
from attest.accounts.models import Person
from attest.core.clock import clock
from attest.core.errors import NotFound, Refused, TooLarge
from attest.core.forms import show_refusals_on
from attest.imports import runs, uploads
from attest.imports.forms import ENCODINGS, PreviewForm, UploadForm
from attest.imports.models import Upload
from attest.imports.readers import tables
from attest.imports.readers.tables import Table
from attest.imports.redirects import redirect_to_source
from attest.imports.summary import Change, Summary

# Room in a request's body for the CSRF token and the multipart headers.
FORM_OVERHEAD_BYTES = 4096
FIELD_LABELS = {"given_class": "class", "approval_state": "state", "reviewed_at": "reviewed", "url": "link"}


# The CSRF check reads the whole body, so it is put off until the body's size has been checked.
@csrf_exempt
@for_admins
def upload_table(request: SignedInRequest) -> HttpResponse:
    content_length = request.headers.get("Content-Length", "")
    if content_length.isdecimal() and int(content_length) > tables.MAX_BYTES + FORM_OVERHEAD_BYTES:
        raise TooLarge(f"This file is larger than the limit of {tables.MAX_BYTES >> 20} MiB for a table.")
    return _handle_upload_form(request)


@csrf_protect
def _handle_upload_form(request: SignedInRequest) -> HttpResponse:
    form = UploadForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        upload = uploads.store(form.cleaned_data["table"], request.user)
        return redirect("upload-preview", upload.pk)
    return render(request, "imports/upload.html", {"form": form})


@for_admins
def preview_upload(request: SignedInRequest, upload_id: int) -> HttpResponse:
    upload = Upload.objects.filter(pk=upload_id, person=request.user).first()
    if upload is None:
        raise NotFound("This upload has been imported or discarded, or is more than a day old. Upload the file again.")

    if "discard" in request.POST:
        upload.delete()
        return redirect("upload")

    # The form's fields depend on the table, so the encoding is needed before the form can validate it.
    encoding = request.POST.get("encoding")
    try:
        table = uploads.load_table(upload, encoding if encoding in ENCODINGS else None)
    except Refused as error:
        form = PreviewForm(request.POST.dict(), Table(upload.name, headers=[]))
        form.add_error(None, _reword_options(str(error)))
        return _render_preview(request, upload, form)

    form = PreviewForm(request.POST.dict(), table)
    summary = None
    if form.is_valid():
        with show_refusals_on(form):
            if request.POST.get("confirm") == form.fingerprint:
                summary = uploads.confirm(upload, table, form.get_choices())
                messages.success(request, f"{upload.name} is imported: {summary}.")
                return redirect_to_source(summary.source)
            summary = uploads.preview(upload, table, form.get_choices())
    return _render_preview(request, upload, form, summary)


def _render_preview(
    request: SignedInRequest, upload: Upload, form: PreviewForm, summary: Summary | None = None
) -> HttpResponse:
    context = {
        "upload": upload,
        "form": form,
        "summary": summary,
        "confirmation_is_stale": "confirm" in request.POST,
        "people": Person.objects.filter(is_active=True).order_by("email").values("email", "name"),
    }
    if summary:
        context |= _present_summary(summary)
    return render(request, "imports/preview.html", context)


def _present_summary(summary: Summary) -> dict[str, Any]:
    first_problems = summary.problems[: runs.MAX_PROBLEMS]
    return {
        "notes": [_reword_options(note) for note in summary.notes],
        "problems": [replace(problem, message=_reword_options(problem.message)) for problem in first_problems],
        "changes": [_present_change(change) for change in summary.changes],
        "change_count": summary.added + summary.updated + summary.gone + summary.forgotten,
    }


def _reword_options(message: str) -> str:
    """Name the page's fields where a reader's message names the command's options."""
    return message.replace("--date-order", "“Order of dates”").replace("--encoding", "encoding")


def _present_change(change: Change) -> dict[str, Any]:
    fields = []
    for field, (before, after) in change.fields.items():
        # A first title already shows as the row's heading.
        if field == "title" and not before:
            continue
        label = FIELD_LABELS.get(field, field)
        fields.append({"label": label, "before": _format_value(before), "after": _format_value(after)})

    return {"document": change.document, "title": change.title, "kind": change.kind, "fields": fields}


def _format_value(value: object) -> str:
    if isinstance(value, datetime):
        return date_format(clock().local(value))
    if isinstance(value, date):
        return date_format(value)
    if isinstance(value, tuple):
        return ", ".join(value)
    if value is True:
        return "yes"
    return str(value or "")
