"""How the tracked documents stand, for everyone who is signed in."""

from collections import Counter
from datetime import date, timedelta
from urllib.parse import urlencode

from django.db.models import Count, F, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import date as date_text
from django.urls import reverse
from django.views.decorators.http import require_safe

from attest.core.charts import Bar, bar_chart
from attest.core.clock import clock
from attest.core.template_tags import document_path, words
from attest.documents.models import Document, DocumentQuerySet, Traffic, has_status

WEEKS, BARS, TRAFFIC_DAYS = 8, 8, 30


@require_safe
def page(request: HttpRequest) -> HttpResponse:
    today = clock().today
    in_force = Document.objects.live().exclude(base_status="draft")
    counts = {
        "total": Count("id"),
        "current": Count("id", filter=has_status("current", today) | has_status("due_soon", today)),
    }
    totals = in_force.aggregate(**counts, lapsed=Count("id", filter=has_status("lapsed", today)))
    traffic = Traffic.objects.filter(day__gt=today - timedelta(TRAFFIC_DAYS)).aggregate(Sum("asked"), Sum("unknown"))
    context = totals | {
        "share": totals["total"] and totals["current"] / totals["total"],
        "orphans": Document.objects.orphaned().count(),
        "match_rate": 1 - traffic["unknown__sum"] / traffic["asked__sum"] if traffic["asked__sum"] else None,
        "by_owner": _shares(in_force, "owner__name", "owner", counts),
        "by_class": _shares(in_force, "doc_class", "doc_class", counts),
        "falling_due": _falling_due(in_force, today),
        "retrieved": _most_retrieved(in_force.with_status("lapsed", today)),
    }
    return render(request, "reports/dashboard.html", context)


def _shares(entries: DocumentQuerySet, column: str, parameter: str, counts: dict[str, Count]) -> str:
    """The groups with the most documents behind."""
    groups = (
        entries.values_list(column)
        .annotate(**counts)
        .order_by(F("current") - F("total"), F(column).asc(nulls_first=True))
    )
    bars = []
    for name, total, current in groups[:BARS]:
        link = (
            f"{reverse('register')}?{urlencode({parameter: name or '', 'status': 'tracked' if name else 'orphaned'})}"
        )
        label = (name or "No owner") if parameter == "owner" else words(name)
        bars.append(Bar(label, current / total, f"{current:,} of {total:,}", link))
    return bar_chart(bars, full=1)


def _falling_due(entries: DocumentQuerySet, today: date) -> str:
    coming = entries.filter(due_on__gte=today, due_on__lt=today + timedelta(weeks=WEEKS))
    weeks = Counter((due_on - today).days // 7 for due_on in coming.values_list("due_on", flat=True) if due_on)
    starts = [f"From {date_text(today + timedelta(weeks=week), 'j M')}" for week in range(WEEKS)]
    return bar_chart([Bar(start, weeks[week], f"{weeks[week]:,}") for week, start in enumerate(starts)])


def _most_retrieved(entries: DocumentQuerySet) -> str:
    top = entries.filter(usage__count__gt=0).select_related("usage").order_by("-usage__count")[:BARS]
    bars = [Bar(one.name, one.usage.count, f"{one.usage.count:,}", document_path(one.public_id)) for one in top]
    return bar_chart(bars) if bars else ""
