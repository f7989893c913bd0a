"""The pages for uploading a table, looking at what it would change, confirming it, and following its import."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt, csrf_protect

from attest.accounts.access import SignedInRequest, for_admins
from attest.core.errors import NotFound, TooLarge
from attest.core.forms import show_refusals_on
from attest.imports.forms import UploadForm
from attest.imports.models import Upload, UploadState
from attest.imports.readers.tables.table import MAX_TABLE_BYTES
from attest.imports.redirects import redirect_to_source
from attest.imports.uploads import actions, preview, queue
from attest.imports.uploads.preview_form import PreviewForm, find_typed

# Room in a request's body for the CSRF token and the multipart headers.
FORM_OVERHEAD_BYTES = 4096
REFRESH_SECONDS = 1


# The CSRF check reads the whole body, so it is put off until the body's size has been checked.
@csrf_exempt
@for_admins
def upload_table(request: SignedInRequest) -> HttpResponse:
    content_length = request.headers.get("Content-Length", "")
    if content_length.isdecimal() and int(content_length) > MAX_TABLE_BYTES + FORM_OVERHEAD_BYTES:
        raise TooLarge(f"This file is larger than the limit of {MAX_TABLE_BYTES >> 20} MiB for a table.")
    return _handle_upload_form(request)


@csrf_protect
def _handle_upload_form(request: SignedInRequest) -> HttpResponse:
    form = UploadForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        upload = actions.store(form.cleaned_data["table"], request.user)
        return redirect("upload-preview", upload.pk)
    return render(request, "imports/upload.html", {"form": form})


@for_admins
def show_upload(request: SignedInRequest, upload_id: int) -> HttpResponse:
    """One address serves the preview, the progress and the result, so that any tab or second click lands right."""
    upload = Upload.objects.filter(pk=upload_id, person=request.user).first()
    if upload is None:
        raise NotFound("This upload has been discarded, or is more than a day old. Upload the file again.")

    if "discard" in request.POST:
        if actions.discard(upload):
            return redirect("upload")
        messages.warning(request, "Its import had already begun, so it was not discarded.")

    if upload.state == UploadState.IMPORTED:
        messages.success(request, f"{upload.name} is imported: {upload.result}.")
        return redirect_to_source(upload.source_name)
    if upload.state == UploadState.CONFIRMED:
        return _show_progress(request, upload)
    return _show_preview(request, upload)


def _show_progress(request: SignedInRequest, upload: Upload) -> HttpResponse:
    if request.method == "POST":
        return redirect("upload-preview", upload.pk)

    context = {"upload": upload, "progress": queue.describe_progress(upload, timezone.now())}
    response = render(request, "imports/progress.html", context)
    response["Refresh"] = str(REFRESH_SECONDS)
    return response


def _show_preview(request: SignedInRequest, upload: Upload) -> HttpResponse:
    with actions.open_file(upload) as path:
        form = PreviewForm(path, upload.name, _find_typed(request, upload))

    # The first half of a double click may have confirmed it meanwhile.
    if not Upload.objects.filter(pk=upload.pk, state=UploadState.PREVIEW).exists():
        return redirect("upload-preview", upload.pk)

    context: dict[str, Any] = {
        "upload": upload,
        "form": form,
        "confirmation_is_stale": "confirm" in request.POST,
        "failure": upload.error if request.method == "GET" else "",
    }
    if form.destination:
        context |= preview.present_table(form.reading.table)

    if form.is_valid():
        choices = form.get_choices()
        if request.POST.get("confirm") == form.fingerprint:
            actions.confirm(upload, choices)
            return redirect("upload-preview", upload.pk)

        with show_refusals_on(form):
            summary = actions.run_import(upload, form.reading.table, choices, dry_run=True)
            context |= preview.present_summary(summary, form.reading.table)
    return render(request, "imports/preview.html", context)


def _find_typed(request: SignedInRequest, upload: Upload) -> dict[str, str]:
    if request.method == "POST":
        return find_typed(request.POST.dict())
    return actions.load_choices(upload).typed if upload.choices else {}
