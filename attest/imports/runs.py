"""How each sync and upload went, and what admins should hear of it."""

from datetime import datetime, timedelta

from django.db.models import Q
from django.utils import timezone

from attest.history.events import Actor
from attest.imports.models import Connection, Run
from attest.imports.summary import Summary

KEPT, PROBLEMS_KEPT = 20, 200
OVERDUE = timedelta(hours=2)


def record(source: str, actor: Actor, summary: Summary | None = None, error: str = "") -> Run:
    """Of the runs that found nothing new only the latest is kept, so that they push out no other."""
    run, runs = Run(source=source, by=actor.name or actor.email, error=error), Run.objects.filter(source=source)
    if summary:
        run.result, run.problem_count = str(summary), len(summary.problems)
        run.problems = [str(problem).replace("\0", "") for problem in summary.problems[:PROBLEMS_KEPT]]
    runs.filter(result="", error="").delete()
    run.save()
    runs.filter(pk__in=list(runs.order_by("-pk").values_list("pk", flat=True)[KEPT:])).delete()
    return run


def troubles() -> list[str]:
    """A sentence for each connection that has failed, or that nothing has come to sync. One query."""
    now = timezone.now()
    troubled = Connection.objects.idle(now).filter(~Q(error="") | Q(due_at__lt=now - OVERDUE)).order_by("name")
    return [
        f"The source “{name}” " + (f"could not be synced. {error}" if error else "is overdue. Is a worker running?")
        for name, error in troubled.values_list("name", "error")
    ]


def last_good_syncs() -> dict[str, datetime | None]:
    return dict(Connection.objects.values_list("name", "synced_at"))
