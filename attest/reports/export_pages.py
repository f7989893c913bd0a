"""The pages under /exports."""

import codecs
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import msgspec
from django import forms
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from attest.accounts.access import SignedIn, for_auditors
from attest.core.clock import clock
from attest.core.forms import shown_on
from attest.history import inspection, signing
from attest.history.log import head
from attest.reports.catalogue import REPORTS, Report
from attest.reports.export_api import download
from attest.reports.exports import Export, Order, export
from attest.reports.selection import DAYS, HELP, label

FORMATS = {
    "csv": "CSV",
    "jsonl": "JSON Lines",
    "xlsx": "Workbook (xlsx), with a cover sheet",
    "html": "Printable page, with a cover sheet",
    "bundle": "Signed bundle, for an auditor to verify",
}


class OrderForm(forms.Form):
    def __init__(self, report: Report, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in report.filters:
            options: dict[str, Any] = {"label": label(name), "help_text": HELP[name]}
            if name in DAYS:
                self.fields[name] = forms.DateField(required=False, widget=forms.DateInput({"type": "date"}), **options)
            else:
                self.fields[name] = forms.CharField(required=False, **options)
        choices = [(name, FORMATS[name]) for name in report.formats]
        self.fields["format"] = forms.ChoiceField(choices=choices, initial="csv")


@for_auditors
def order(request: SignedIn, report: Report) -> HttpResponseBase:
    form = OrderForm(report, request.POST if request.method == "POST" else None, initial=request.GET.dict())
    if form.is_valid():
        with shown_on(form):
            asked = msgspec.convert(form.cleaned_data, Order)
            made = export(report, asked, actor=request.user.acting())
            return download(replace(made, chunks=_for_excel(made.chunks)) if asked.format == "csv" else made)
    return render(request, "reports/order.html", {"reports": REPORTS.values(), "report": report, "form": form})


@for_auditors
def proof(request: SignedIn) -> HttpResponse:
    if request.method == "POST":
        inspection.inspect(clock().today)
        return redirect("proof")
    context = {"inspection": inspection.latest(), "key": signing.signer().key, "size": head().length}
    return render(request, "reports/proof.html", context | {"reports": REPORTS.values()})


@for_auditors
@require_POST
def checkpoint(request: SignedIn) -> HttpResponseBase:
    signed = signing.Tree(head().length).checkpoint()
    name = f"attest-checkpoint-{signed.size}.txt"
    return download(Export(name, "text/plain; charset=utf-8", iter([str(signed).encode()])))


def _for_excel(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Excel reads a CSV file as UTF-8 only if it starts so. Programs, which use REST or the command, trip over it."""
    yield codecs.BOM_UTF8
    yield from chunks
