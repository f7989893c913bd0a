"""How the tracked documents stand, for everyone who is signed in."""

from datetime import date
from urllib.parse import urlencode

from django.http import HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import date as date_text
from django.urls import reverse
from django.views.decorators.http import require_safe

from attest.accounts.access import SignedIn
from attest.accounts.models import Person
from attest.core.charts import Bar, bar_chart
from attest.core.clock import clock
from attest.core.template_tags import document_path, words
from attest.documents.models import Document
from attest.reports import dashboard

BARS_PER_CHART = 8


@require_safe
def page(request: SignedIn) -> HttpResponse:
    today = clock().today
    context = {
        "totals": dashboard.count_totals(today),
        "orphan_count": Document.objects.orphaned().count(),
        "match_rate": dashboard.measure_match_rate(today),
        "owner_chart": _draw_owner_chart(today),
        "class_chart": _draw_class_chart(today),
        "due_chart": _draw_due_chart(today),
        "retrieval_chart": _draw_retrieval_chart(request.user, today),
    }
    return render(request, "reports/dashboard.html", context)


def _draw_owner_chart(today: date) -> str:
    bars = []
    for group in dashboard.find_groups_most_behind("owner__name", today, BARS_PER_CHART):
        if group.name:
            bars.append(_build_share_bar(group, group.name, {"owner": group.name, "status": "tracked"}))
        else:
            bars.append(_build_share_bar(group, "No owner", {"owner": "", "status": "orphaned"}))
    return bar_chart(bars, full=1)


def _draw_class_chart(today: date) -> str:
    bars = []
    for group in dashboard.find_groups_most_behind("doc_class", today, BARS_PER_CHART):
        bars.append(_build_share_bar(group, words(group.name), {"doc_class": group.name, "status": "tracked"}))
    return bar_chart(bars, full=1)


def _build_share_bar(group: dashboard.Group, label: str, register_filters: dict[str, str | None]) -> Bar:
    return Bar(
        label=label,
        value=group.current / group.total,
        text=f"{group.current:,} of {group.total:,}",
        href=f"{reverse('register')}?{urlencode(register_filters)}",
    )


def _draw_due_chart(today: date) -> str:
    bars = []
    for week_start, count in dashboard.count_due_by_week(today, weeks=BARS_PER_CHART).items():
        bars.append(Bar(label=f"From {date_text(week_start, 'j M')}", value=count, text=f"{count:,}"))
    return bar_chart(bars)


def _draw_retrieval_chart(person: Person, today: date) -> str:
    bars = []
    for document in dashboard.find_most_retrieved_lapsed(person, today, BARS_PER_CHART):
        count = document.usage.count
        bars.append(Bar(label=document.name, value=count, text=f"{count:,}", href=document_path(document.public_id)))
    return bar_chart(bars) if bars else ""
