"""The admins' pages about sources: the list, one source's runs, connecting and removing, and pasted links."""

from django import forms
from django.contrib import messages
from django.db.models import Count, Max
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from attest.accounts.access import SignedIn, for_admins
from attest.connectors import actions
from attest.connectors.forms import ConnectionForm
from attest.core.errors import NotFound
from attest.core.forms import shown_on
from attest.core.plurals import count_of
from attest.documents.limits import check_text
from attest.imports import links
from attest.imports.models import Connection, Kind, Run, Source, SourceRecord
from attest.imports.redirects import to_source


class LinksForm(forms.Form):
    links = forms.CharField(
        widget=forms.Textarea({"class": "code", "rows": 12}), help_text="One to a line.", strip=False
    )
    owner = forms.CharField(required=False, help_text="An e-mail address or a team, for those that have no owner yet.")


@for_admins
def overview(request: SignedIn) -> HttpResponse:
    counts = dict(SourceRecord.objects.values_list("source").annotate(count=Count("*")))
    documents = {name: counts[pk] for pk, name in Source.objects.values_list("pk", "name") if pk in counts}
    connected = {connection.name: connection for connection in Connection.objects.all()}
    latest = Run.objects.filter(pk__in=Run.objects.values("source").annotate(last=Max("pk")).values("last"))
    last = {run.source: run for run in latest.defer("problems")}
    sources = [
        {"name": name, "documents": documents.get(name, 0), "connection": connected.get(name), "run": last.get(name)}
        for name in sorted(documents | connected | last, key=str.casefold)
    ]
    return render(request, "sources/overview.html", {"sources": sources, "kinds": Kind.choices, "filled": documents})


@for_admins
def source(request: SignedIn) -> HttpResponse:
    connection = Connection.objects.filter(name=(name := _name(request))).first()
    context = {
        "name": name,
        "connection": connection,
        "busy": connection and connection.state in ("waiting", "running"),
        "runs": Run.objects.filter(source=name).order_by("-pk"),
        "documents": SourceRecord.objects.filter(source__name=name).count(),
    }
    return render(request, "sources/source.html", context)


@for_admins
def connect(request: SignedIn) -> HttpResponse:
    """Changes the connection named, or makes one of the kind given."""
    if "name" in request.GET:
        if not (connection := Connection.objects.filter(name=_name(request)).first()):
            raise NotFound("This source has no connection.")
    elif request.GET.get("kind") in Kind.values:
        connection = Connection(kind=request.GET["kind"])
    else:
        return redirect("sources")
    form = ConnectionForm(request.POST or None, connection)
    if form.is_valid():
        with shown_on(form):
            secret, take_over = form.cleaned_data["secret"], form.cleaned_data.get("take_over", False)
            actions.save(connection, secret, actor=request.user.acting(), take_over=take_over)
            return to_source(connection.name)
        if form.has_error("name"):
            form.offer_take_over()
    return render(request, "sources/connect.html", {"form": form, "connection": connection})


@for_admins
@require_POST
def sync_now(request: SignedIn) -> HttpResponse:
    actions.ask_for_sync(name := _name(request))
    return to_source(name)


@for_admins
@require_POST
def remove(request: SignedIn) -> HttpResponse:
    actions.remove(name := _name(request), actor=request.user.acting(), documents="documents" in request.POST)
    messages.success(request, f"“{name}” is removed. It stays in this list while any of its documents remain.")
    return redirect("sources")


@for_admins
def paste_links(request: SignedIn) -> HttpResponse:
    form = LinksForm(request.POST or None)
    if form.is_valid():
        with shown_on(form):
            tracked, already = links.track(
                form.cleaned_data["links"], form.cleaned_data["owner"], actor=request.user.acting()
            )
            besides = f" {already:,} already {'was' if already == 1 else 'were'}." if already else ""
            messages.success(request, f"Now tracked: {count_of(tracked, 'more document')}.{besides}")
            return redirect("paste-links")
    return render(request, "sources/links.html", {"form": form})


def _name(request: SignedIn) -> str:
    name = check_text(request.GET.get("name", ""), "name")
    if not (Source.objects.filter(name=name).exists() or Run.objects.filter(source=name).exists()):
        raise NotFound(f"There is no source {name[:200]!r}.")
    return name
