"""The admins' pages about sources: the list, one source's runs, connecting and removing, and pasted links."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from attest.accounts.access import SignedInRequest, for_admins
from attest.connectors import actions, registry, selectors
from attest.connectors.base import Connector
from attest.connectors.forms import ConfigForm, ConnectionForm, LinksForm, ShowChangesForm
from attest.core.errors import NotFound
from attest.core.forms import show_refusals_on
from attest.core.plurals import count_of
from attest.imports import pasted_links
from attest.imports.models import Source
from attest.imports.redirects import redirect_to_source
from attest.imports.uploads import queue as upload_queue


@for_admins
def overview(request: SignedInRequest) -> HttpResponse:
    rows = selectors.list_sources(timezone.now())
    context = {
        "rows": rows,
        "uploads": upload_queue.list_progress(timezone.now()),
        "has_documents": any(row.document_count for row in rows),
        # A template would call the classes themselves.
        "kinds": {connector.kind: connector.label for connector in registry.list_connectors()},
    }
    return render(request, "connectors/overview.html", context)


@for_admins
def source_detail(request: SignedInRequest) -> HttpResponse:
    source = _get_source(request)
    return _render_source(request, source, ConfigForm(initial={"config": source.config}))


@for_admins
def change_config(request: SignedInRequest) -> HttpResponse:
    source = _get_source(request)
    if request.method != "POST":
        return redirect_to_source(source.name)

    form = ConfigForm(request.POST)
    if not form.is_valid():
        return _render_source(request, source, form)

    if not actions.set_config(source.name, form.cleaned_data["config"], actor=request.user.acting()):
        messages.success(request, "Nothing was changed.")
    elif source.is_connected:
        messages.success(request, "Saved. A full sync now applies it.")
    else:
        messages.success(request, "Saved. It applies from this source's next import or upload.")
    # Without a fragment of its own, the redirect would keep the form's, and the message would be out of sight.
    return redirect_to_source(source.name, fragment="main")


@for_admins
def connect(request: SignedInRequest) -> HttpResponse:
    """Changes the connection with this `name`, or makes one of this `kind`."""
    if "name" in request.GET:
        return _change_connection(request, _get_source(request))

    connector = registry.find_connector(request.GET.get("kind", ""))
    if connector is None:
        return redirect("sources")
    return _add_connection(request, connector)


@for_admins
@require_POST
def sync_now(request: SignedInRequest) -> HttpResponse:
    source = _get_source(request)
    actions.request_sync(source.name)
    return redirect_to_source(source.name)


@for_admins
@require_POST
def choose_show_changes(request: SignedInRequest) -> HttpResponse:
    source = _get_source(request)
    form = ShowChangesForm(request.POST)
    form.full_clean()
    allowed = form.cleaned_data["show_changes"]

    actions.choose_show_changes(source.name, allowed, actor=request.user.acting())
    messages.success(request, _describe_show_changes(source, allowed))
    return redirect_to_source(source.name)


@for_admins
@require_POST
def remove(request: SignedInRequest) -> HttpResponse:
    source = _get_source(request)
    actions.remove(source.name, actor=request.user.acting(), remove_documents="documents" in request.POST)
    messages.success(request, f"“{source.name}” is removed. It stays in this list while any of its documents remain.")
    return redirect("sources")


@for_admins
def paste_links(request: SignedInRequest) -> HttpResponse:
    form = LinksForm(request.POST or None, viewer=request.user)
    if form.is_valid():
        with show_refusals_on(form):
            newly_tracked, already_tracked = pasted_links.track(
                form.cleaned_data["links"], form.cleaned_data["owner"], actor=request.user.acting()
            )
            messages.success(request, _describe_tracking(newly_tracked, already_tracked))
            return redirect("paste-links")
    return render(request, "connectors/links.html", {"form": form})


def _get_source(request: SignedInRequest) -> Source:
    return selectors.get_source(request.GET.get("name", ""))


def _render_source(request: SignedInRequest, source: Source, config_form: ConfigForm) -> HttpResponse:
    now = timezone.now()
    sync_status = source.sync_status(now)
    context = {
        "source": source,
        "kind_label": registry.get_label(source.kind),
        "sync_status": sync_status,
        "progress": selectors.describe_progress(source, now),
        "is_busy": sync_status in ("waiting", "running"),
        "runs": source.runs.order_by("-pk"),
        "document_count": source.records.count(),
        "config_form": config_form,
    }
    if source.show_changes or selectors.can_show_changes(source):
        context["show_changes_form"] = ShowChangesForm(initial={"show_changes": source.show_changes})
    return render(request, "connectors/source.html", context)


def _add_connection(request: SignedInRequest, connector: type[Connector]) -> HttpResponse:
    form = connector.form_class(request.POST or None)
    if connector.has_history:
        form.offer_show_changes()

    if form.is_valid():
        details = _read_details(form, form.cleaned_data["name"], connector.kind)
        with show_refusals_on(form):
            actions.connect(
                details,
                actor=request.user.acting(),
                take_over=form.cleaned_data.get("take_over", False),
                show_changes=form.cleaned_data.get("show_changes", False),
            )
            return redirect_to_source(details.name)
        if form.has_error("name"):
            form.offer_take_over()
    return render(request, "connectors/connect.html", {"form": form, "kind_label": connector.label})


def _change_connection(request: SignedInRequest, source: Source) -> HttpResponse:
    if not source.is_connected:
        raise NotFound("This source has no connection.")

    connector = registry.get_connector(source.kind)
    form = connector.form_class(request.POST or None, source)
    if form.is_valid():
        with show_refusals_on(form):
            actions.change(_read_details(form, source.name, source.kind), actor=request.user.acting())
            if source.show_changes and not _get_source(request).show_changes:
                messages.info(request, "The address leads to another server, so changed passages are no longer shown.")
            return redirect_to_source(source.name)
    return render(request, "connectors/connect.html", {"form": form, "kind_label": connector.label, "source": source})


def _read_details(form: ConnectionForm, name: str, kind: str) -> actions.ConnectionDetails:
    return actions.ConnectionDetails(
        name=name,
        kind=kind,
        settings=form.get_settings(),
        schedule=form.cleaned_data["schedule"],
        secret=form.cleaned_data.get("secret", ""),
    )


def _describe_show_changes(source: Source, allowed: bool) -> str:
    """`source` is as it was before the choice."""
    if allowed == source.show_changes:
        return "Nothing was changed."
    if not allowed:
        return "Changed passages are no longer shown, and any that were stored are deleted."
    return f"Reviewers will see changed passages after the next {'sync' if source.is_connected else 'import'}."


def _describe_tracking(newly_tracked: int, already_tracked: int) -> str:
    sentence = f"Now tracked: {count_of(newly_tracked, 'more document')}."
    if not already_tracked:
        return sentence
    verb = "was" if already_tracked == 1 else "were"
    return f"{sentence} {already_tracked:,} already {verb}."
