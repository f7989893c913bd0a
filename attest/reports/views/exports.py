"""The Exports page: a tab for the audit pack, one for each report, and one for proofs."""

from dataclasses import replace

from dateutil.relativedelta import relativedelta
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_POST

from attest.accounts.access import SignedInRequest, for_auditors
from attest.core.clock import clock
from attest.core.forms import show_refusals_on
from attest.history import inspection, signing
from attest.history.log import head
from attest.reports.downloads import download_response
from attest.reports.exports import ExportFile, export_report
from attest.reports.formats.csv_file import add_byte_order_mark
from attest.reports.forms import CheckpointForm, ExportForm, PackForm
from attest.reports.kinds.catalogue import REPORTS, Report
from attest.reports.pack.export import export_pack


@for_auditors
def pack(request: SignedInRequest) -> HttpResponseBase:
    today = clock().today
    data = request.POST if request.method == "POST" else None
    last_twelve_months = {"from": today - relativedelta(years=1) + relativedelta(days=1), "to": today}
    form = PackForm(data, initial=last_twelve_months | request.GET.dict())

    if form.is_valid():
        with show_refusals_on(form):
            return download_response(export_pack(form.to_options(), actor=request.user.acting()))

    return render(request, "reports/pack.html", {"reports": REPORTS.values(), "form": form})


@for_auditors
def export(request: SignedInRequest, report: Report) -> HttpResponseBase:
    data = request.POST if request.method == "POST" else None
    form = ExportForm(report, data, initial=request.GET.dict())

    if form.is_valid():
        with show_refusals_on(form):
            options = form.to_options()
            file = export_report(report, options, actor=request.user.acting())
            if options.format == "csv":
                file = replace(file, chunks=add_byte_order_mark(file.chunks))
            return download_response(file)

    context = {"reports": REPORTS.values(), "report": report, "form": form}
    return render(request, "reports/export.html", context)


@for_auditors
def proof(request: SignedInRequest) -> HttpResponse:
    """The checkpoint is issued as the page is shown, so it is older than the bundle whichever is downloaded first."""
    if request.method == "POST":
        inspection.inspect(clock().today)
        return redirect("proof")

    context = {
        "reports": REPORTS.values(),
        "inspection": inspection.latest(),
        "key": signing.get_signer().key,
        "checkpoint": signing.Tree(head().length).checkpoint(),
        "today": clock().today,
    }
    return render(request, "reports/proof.html", context)


@for_auditors
@require_POST
def download_checkpoint(request: SignedInRequest) -> HttpResponseBase:
    """The one that the page showed, or else the present one."""
    form = CheckpointForm(request.POST)
    size = form.cleaned_data["issued"].size if form.is_valid() else head().length
    return _download_text(f"attest-checkpoint-{size}.txt", str(signing.Tree(size).checkpoint()))


@for_auditors
@require_GET
def download_key(request: SignedInRequest) -> HttpResponseBase:
    return _download_text("attest-key.txt", f"{signing.get_signer().key}\n")


def _download_text(name: str, text: str) -> HttpResponseBase:
    file = ExportFile(name=name, content_type="text/plain; charset=utf-8", chunks=iter([text.encode()]))
    return download_response(file)
