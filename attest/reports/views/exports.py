"""The Exports page: a tab for each report, and one for proofs."""

import codecs
from collections.abc import Iterator
from dataclasses import replace

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from attest.accounts.access import SignedInRequest, for_auditors
from attest.core.clock import clock
from attest.core.forms import show_refusals_on
from attest.history import inspection, signing
from attest.history.log import head
from attest.reports.downloads import download_response
from attest.reports.exports import ExportFile, export_report
from attest.reports.forms import ExportForm
from attest.reports.kinds.catalogue import REPORTS, Report


@for_auditors
def export(request: SignedInRequest, report: Report) -> HttpResponseBase:
    data = request.POST if request.method == "POST" else None
    form = ExportForm(report, data, initial=request.GET.dict())

    if form.is_valid():
        with show_refusals_on(form):
            options = form.to_options()
            file = export_report(report, options, actor=request.user.acting())
            if options.format == "csv":
                file = replace(file, chunks=_add_byte_order_mark(file.chunks))
            return download_response(file)

    context = {"reports": REPORTS.values(), "report": report, "form": form}
    return render(request, "reports/export.html", context)


@for_auditors
def proof(request: SignedInRequest) -> HttpResponse:
    if request.method == "POST":
        inspection.inspect(clock().today)
        return redirect("proof")

    context = {
        "reports": REPORTS.values(),
        "inspection": inspection.latest(),
        "key": signing.get_signer().key,
        "event_count": head().length,
    }
    return render(request, "reports/proof.html", context)


@for_auditors
@require_POST
def download_checkpoint(request: SignedInRequest) -> HttpResponseBase:
    checkpoint = signing.Tree(head().length).checkpoint()
    file = ExportFile(
        name=f"attest-checkpoint-{checkpoint.size}.txt",
        content_type="text/plain; charset=utf-8",
        chunks=iter([str(checkpoint).encode()]),
    )
    return download_response(file)


def _add_byte_order_mark(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Excel reads a CSV file as UTF-8 only if it starts so. Programs, which use REST or the command, trip over it."""
    yield codecs.BOM_UTF8
    yield from chunks
