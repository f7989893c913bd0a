"""How the tracked documents stand, for everyone who is signed in."""

from datetime import date

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import date as date_text
from django.views.decorators.http import require_safe

from attest.core.charts import Bar, bar_chart
from attest.core.clock import clock
from attest.core.template_tags import document_path
from attest.reports import dashboard
from attest.reports.forms import KeyForm

WEEKS = 8
MOST_RETRIEVED = 8
# Every owner with something overdue is listed. Others fill the table up to this many rows, unless all are asked for.
MIN_OWNERS = 12
OWNERS_PER_PAGE = 40


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    today = clock().today
    owners = dashboard.count_by_owner(today)
    classes = dashboard.count_by_class(today)
    totals = dashboard.count_totals(owners, classes)
    in_force = totals["in_force"].count

    shown_owners = owners
    if request.GET.get("owners") != "all":
        owners_behind = sum(1 for group in owners if group.counts.overdue)
        shown_owners = owners[: max(owners_behind, MIN_OWNERS)]

    context = {
        **totals,
        "current_share": totals["current"].count / in_force if in_force else None,
        "match_rate": dashboard.measure_match_rate(today),
        "traffic_days": dashboard.TRAFFIC_DAYS,
        "key_form": KeyForm(),
        "owners": Paginator(shown_owners, OWNERS_PER_PAGE).get_page(request.GET.get("page")),
        "other_owner_count": len(owners) - len(shown_owners),
        "classes": classes,
        "due_chart": _draw_due_chart(classes, today),
        "retrieval_chart": _draw_retrieval_chart(today),
    }
    return render(request, "reports/dashboard.html", context)


def _draw_due_chart(classes: list[dashboard.Group], today: date) -> str:
    bars = []
    for week in dashboard.count_due_by_week(classes, today, WEEKS):
        label = f"{date_text(week.filters.due_from, 'j M')} to {date_text(week.filters.due_to, 'j M')}"
        text_href = week.filters.path() if week.count else ""
        bars.append(Bar(label=label, value=week.count, text=f"{week.count:,}", text_href=text_href))
    return bar_chart(bars)


def _draw_retrieval_chart(today: date) -> str:
    bars = []
    for document in dashboard.find_most_retrieved_overdue(today, MOST_RETRIEVED):
        count = document.usage.count
        bars.append(Bar(label=document.name, value=count, text=f"{count:,}", href=document_path(document.public_id)))
    return bar_chart(bars) if bars else ""
