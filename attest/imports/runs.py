"""How each sync, import and upload went, and what admins should hear of it."""

from datetime import datetime, timedelta

from django.db.models import Q
from django.utils import timezone

from attest.background import heartbeats
from attest.history.events import Actor
from attest.history.models import LogEntry
from attest.imports.models import Source, SourceRun
from attest.imports.summary import Summary

RUNS_KEPT = 20
MAX_PROBLEMS = 200
OVERDUE_AFTER = timedelta(hours=2)
UNFORESEEN_ERROR = "Something went wrong on our side. The server's log has the details."


def record_run(source_name: str, actor: Actor, summary: Summary | None = None, error: str = "") -> SourceRun:
    """Saves a run, and deletes the source's oldest."""
    source, _ = Source.objects.get_or_create(name=source_name, defaults={"location": None})

    run = SourceRun(source=source, by=actor.name or actor.email, error=error)
    if summary is not None:
        run.result = str(summary)
        run.problem_count = len(summary.problems)
        # PostgreSQL cannot store a NUL.
        run.problems = [str(problem).replace("\0", "") for problem in summary.problems[:MAX_PROBLEMS]]
        run.notes = [note.replace("\0", "") for note in summary.notes[:MAX_PROBLEMS]]

    # Runs that found nothing new would soon push out all the others.
    source.runs.filter(result="", error="").delete()
    run.save()

    newest_first = source.runs.order_by("-pk").values_list("pk", flat=True)
    source.runs.filter(pk__in=list(newest_first[RUNS_KEPT:])).delete()
    return run


def describe_failure(cause: str, source_name: str, log_length: int) -> str:
    """Adds to the cause what became of the register. `log_length` is the log's length when the run began."""
    if not cause.endswith((".", "?")):
        cause += "."

    # A run's first write that changes anything logs the run. Only a change of ids can come before that.
    since = LogEntry.objects.filter(position__gte=log_length, kind__in=("import", "id_changed"))
    if any(event.via == "import" and event.subject in (source_name, None) for event in since.events()):
        return f"{cause} The records that came in before this are saved. The next run brings the rest, and none twice."
    return f"{cause} Nothing was changed."


def explain_missing_worker() -> str:
    """For work that has waited too long, with no other work to wait for."""
    return f"No worker has taken it up. {heartbeats.advise()}"


def list_warnings() -> list[str]:
    """A sentence for each connection that has failed, or that no worker has come to sync."""
    now = timezone.now()
    has_failed = ~Q(last_error="")
    is_overdue = Q(due_at__lt=now - OVERDUE_AFTER)
    sources = Source.objects.connected().idle(now).filter(has_failed | is_overdue)

    sentences = []
    for name, error in sources.order_by("name").values_list("name", "last_error"):
        if error:
            sentences.append(f"The source “{name}” could not be synced. {error}")
        else:
            sentences.append(f"The source “{name}” is overdue. {explain_missing_worker()}")
    return sentences


def last_good_syncs() -> dict[str, datetime | None]:
    """When each connection's last good run began, by the source's name."""
    return dict(Source.objects.connected().values_list("name", "synced_at"))
