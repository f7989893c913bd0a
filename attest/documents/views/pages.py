"""A document's pages."""

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from attest.accounts.access import SignedInRequest
from attest.core.clock import clock
from attest.core.forms import show_refusals_on
from attest.core.template_tags import document_path
from attest.documents import approvals, feedback, former_ids, permissions, policies
from attest.documents.actions import editing, undo
from attest.documents.forms.documents import AddForm, EditForm, NewOwnerForm, SuccessorsForm
from attest.documents.lookup import find_document
from attest.documents.summaries import label_change, summarise
from attest.documents.views import buttons, timeline
from attest.documents.views.badges import badge_path
from attest.documents.views.factor_chart import factor_chart, recent_periods
from attest.history.log import head
from scoring.factor import explain

MAX_PREDECESSORS = 20


@require_safe
def detail(request: SignedInRequest) -> HttpResponse:
    as_of = head().length  # before any flag is read
    visible = permissions.visible_to(request.user)
    key = former_ids.follow(request.GET.get("id", ""), request.GET.get("pk", ""), visible)
    former_holder = former_ids.find_last_holder(key, visible)
    if former_holder and find_document(key, visible) is None:
        return redirect(document_path(former_holder.public_id))
    document = permissions.get_document(key, visible, "id")
    now = clock()
    policy = policies.current()
    periods = recent_periods(document, now.now)
    state = periods[-1].state
    entries = timeline.build_timeline(document, request.user)
    typed = request.session.pop("typed", {})
    context = {
        "document": document,
        "former_holder": former_holder if former_holder != document and key == document.public_id else None,
        "state": state,
        "summary": summarise(document, request.user.email),
        "change_label": label_change(document),
        "requests": feedback.find_open_requests([document]).get(document.pk),
        "flags": feedback.find_open_flags([document]).get(document.pk),
        "objections": feedback.find_objections([document]).get(document.pk),
        "undoable": undo.find_undoable(document, request.user.acting()),
        "as_of": as_of,
        "fix_by_dates": buttons.offer_fix_by_dates(now.today),
        "why": explain(state, policy, policy.profile(), now),
        "overdue": state.is_overdue(document.due_on, now.today),
        "interval": policy.interval(state),
        "chart": factor_chart(periods, policy, now),
        "timeline": entries,
        "timeline_is_cut": len(entries) == timeline.MAX_ENTRIES,
        "successors": visible.filter(predecessions__document=document).order_by("predecessions"),
        "predecessors": visible.filter(successions__successor=document)[:MAX_PREDECESSORS],
        "may_decide": permissions.may_decide(request.user.acting(), document),
        "is_submitter": approvals.is_submitter(request.user.email, document),
        "snoozed": document.is_snoozed(now.today),
        "badge": badge_path(document),
        "typed": typed,
        "owner_form": NewOwnerForm(viewer=request.user, initial=typed),
        "successors_form": SuccessorsForm(viewer=request.user, retiring=document, initial=typed),
    }
    return render(request, "documents/document.html", context)


def add(request: SignedInRequest) -> HttpResponse:
    form = AddForm(request.POST or None, viewer=request.user, initial={"owner": request.user.email})
    if form.is_valid():
        with show_refusals_on(form):
            fields = dict(form.cleaned_data)
            public_id = fields.pop("id") or fields["url"]
            editing.add(public_id, actor=request.user.acting(), **fields)
            return redirect(document_path(public_id))
    return render(request, "documents/edit.html", {"form": form})


def edit(request: SignedInRequest) -> HttpResponse:
    visible = permissions.visible_to(request.user)
    key = former_ids.follow(request.GET.get("id", ""), request.POST.get("pk", ""), visible)
    document = permissions.get_document(key, visible, "id")
    permissions.authorise(request.user.acting(), document)
    initial = {field: getattr(document, field) for field in EditForm.base_fields}
    initial["owner"] = document.owner_name
    form = EditForm(request.POST or None, viewer=request.user, initial=initial)
    if form.is_valid():
        with show_refusals_on(form):
            changed = {field: form.cleaned_data[field] for field in form.changed_data}
            editing.edit(document.public_id, actor=request.user.acting(), **changed)
            if changed:
                result = buttons.describe_decision("Your edit is saved.", "edited", document, request.user.acting())
                buttons.announce(request, result, document_path(document.public_id))
            return buttons.redirect_to_document(request, document)
    return render(request, "documents/edit.html", {"form": form, "document": document})
