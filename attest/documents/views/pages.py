"""The queue, the register and a document's pages."""

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from attest.accounts.access import SignedIn
from attest.core.clock import clock
from attest.core.forms import shown_on
from attest.core.template_tags import document_path
from attest.documents import decisions, policies, register, reviews
from attest.documents.authority import authorise, may_decide
from attest.documents.document import Document
from attest.documents.factor_chart import factor_chart
from attest.documents.forms import AddForm, EditForm, SearchForm
from attest.documents.listing import Search, listed
from attest.documents.models import Entry, Link
from attest.documents.queue import is_snoozed, queue
from attest.documents.timeline import LATEST, timeline
from attest.documents.views import badges
from scoring.factor import explain

QUEUE_ROWS, REGISTER_ROWS = 20, 40


@require_safe
def my_queue(request: SignedIn) -> HttpResponse:
    items = queue(Entry.objects.answered_by(request.user.email), clock().today)
    snoozed = "snoozed" in request.GET
    shown = [item for item in items if item.snoozed == snoozed]
    context = {
        "rows": shown[:QUEUE_ROWS],
        "more": len(shown[QUEUE_ROWS:]),
        "snoozed": snoozed,
        "waiting_count": sum(not item.snoozed for item in items),
        "snoozed_count": sum(item.snoozed for item in items),
        "nothing_tracked": not items and not Entry.objects.tracked().exists(),
    }
    return render(request, "documents/queue.html", context)


@require_safe
def search(request: SignedIn) -> HttpResponse:
    form, now, policy = SearchForm(request.GET), clock(), policies.current()
    found, after = list[Document](), None
    if form.is_valid():
        with shown_on(form):
            asked = Search(**form.cleaned_data, limit=REGISTER_ROWS)
            found, after = asked.page(Entry.objects.visible_to(request.user), now.today)
    context = {"form": form, "documents": [listed(document, policy, now) for document in found], "after": after}
    return render(request, "documents/register.html", context)


@require_safe
def detail(request: SignedIn) -> HttpResponse:
    document, now, policy = _asked_for(request), clock(), policies.current()
    visible, moments = Entry.objects.visible_to(request.user), timeline(document)
    replaced = Link.objects.filter(kind=Link.Kind.SUCCESSOR, value=document.id).values("document")
    successors = {one.id: one.name for one in visible.filter(id__in=document.superseded_by).documents()}
    context = {
        "document": document,
        "why": explain(document, policy, policy.profile(), now),
        "interval": policy.interval(document),
        "chart": factor_chart(document, policy, now),
        "timeline": moments,
        "timeline_is_cut": len(moments) == LATEST,
        "successors": [(key, successors.get(key, key)) for key in document.superseded_by],
        "predecessors": visible.filter(id__in=replaced)[:20].documents(),
        "may_decide": may_decide(request.user.acting(), document),
        "seen": reviews.mark(document),
        "snoozed": is_snoozed(document, now.today),
        "badge": badges.path(document),
        "typed": request.session.pop("typed", {}),
    }
    return render(request, "documents/document.html", context)


def add(request: SignedIn) -> HttpResponse:
    form = AddForm(request.POST or None, initial={"owner": request.user.email})
    if form.is_valid():
        with shown_on(form):
            fields = dict(form.cleaned_data)
            added = decisions.add(fields.pop("id") or fields["url"], actor=request.user.acting(), **fields)
            return redirect(document_path(added.id))
    return render(request, "documents/edit.html", {"form": form})


def edit(request: SignedIn) -> HttpResponse:
    document = _asked_for(request)
    authorise(request.user.acting(), document)
    form = EditForm(request.POST or None, initial={field: getattr(document, field) for field in EditForm.base_fields})
    if form.is_valid():
        with shown_on(form):
            changed = {field: form.cleaned_data[field] for field in form.changed_data}
            decisions.edit(document.id, actor=request.user.acting(), **changed)
            in_sight = Entry.objects.visible_to(request.user).filter(id=document.id).exists()
            return redirect(document_path(document.id) if in_sight else "register")
    return render(request, "documents/edit.html", {"form": form, "document": document})


def _asked_for(request: SignedIn) -> Document:
    return register.get(request.GET.get("id", ""), Entry.objects.visible_to(request.user), "id")
