"""After the clock has been set back by days: gets the background work going again, and tells admins.

Attest cannot tell a clock that was ahead from one that is now behind. So by itself it changes only what is scheduled.
What is on record changes once an admin has confirmed that the clock is right.
"""

from datetime import datetime, timedelta

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db.models import Count, Max, Min, Model
from django.template.defaultfilters import date as date_text
from django.utils import timezone

from attest.accounts.models import Person, SignInLink
from attest.core.clock import clock, horizon
from attest.core.plurals import count_of
from attest.documents.actions import misdated as misdated_documents
from attest.documents.models import Flag, PolicyVersion, Review, Traffic
from attest.history import misdated
from attest.history.events import SYSTEM, Actor
from attest.history.log import writing
from attest.history.models import Commit, Inspection
from attest.imports.models import Source, SourceRun, Upload
from attest.notifications.models import WEEK, Channel, Message, ReviewRequest
from attest.policy.models import LiveShadow
from attest.triage.models import Draw

Columns = list[tuple[type[Model], str]]

# A time in these columns that lies ahead is set to the present at once.
SCHEDULED: Columns = [
    (Message, "due_at"),
    (Message, "held_until"),
    (Source, "due_at"),
    (Source, "leased_until"),
    (Upload, "at"),
    (Upload, "leased_until"),
    (SignInLink, "expires_at"),
]
# A time in these is set to the present when an admin confirms the clock.
ON_RECORD: Columns = [
    (Review, "reviewed_at"),
    (Review, "recorded_at"),
    (Flag, "flagged_at"),
    (Person, "deactivated_at"),
    (Channel, "delivered_at"),
    (SourceRun, "at"),
    (Draw, "judged_at"),
]


def resume_work() -> None:
    """Does nothing unless a stored time lies ahead."""
    was_held_up = _release_schedules()
    has_digests_ahead = Message.objects.digests().filter(finished_at__gt=horizon()).exists()
    if not (was_held_up or has_digests_ahead or misdated.unconfirmed_entries().exists()):
        return

    with writing(SYSTEM) as write:
        # Once for each alarm. If one machine's clock is still ahead, it and the others would send digests in turn.
        if misdated.find_open_alarm() is None:
            write.record(misdated.SET_BACK)
            _release_digests()


def confirm_clock(*, actor: Actor) -> None:
    """Takes the admin's word that the clock is right, and sets right what was recorded while it was not."""
    if not list_warnings():
        return
    misdated_documents.withdraw_confirmations(actor=actor)
    misdated_documents.move_dates_back(actor=actor)

    with writing(actor) as write:
        for revision, at in misdated.estimate_commit_times().items():
            Commit.objects.filter(revision=revision).update(at=at)
            PolicyVersion.objects.filter(revision=revision).update(at=at)
        _move_to_present(ON_RECORD)
        Inspection.objects.filter(day__gt=horizon().date()).delete()
        Traffic.objects.filter(day__gt=horizon().date()).delete()
        _release_schedules()
        _release_digests()
        write.record(misdated.CONFIRMED)


def list_warnings() -> list[str]:
    """What admins are told until one of them confirms the clock. Usually nothing."""
    alarm = misdated.find_open_alarm()
    events = misdated.unconfirmed_entries().aggregate(count=Count("*"), first=Min("at"), last=Max("at"))
    if alarm is None and not events["count"]:
        return []

    sentences = [f"The server's clock has been set back by days or more, and now says {_format_day(timezone.now())}."]
    if events["count"]:
        first_day = _format_day(events["first"])
        last_day = _format_day(events["last"])
        days = first_day if first_day == last_day else f"{first_day} to {last_day}"
        sentences.append(f"The history has {count_of(events['count'], 'event')} dated {days}.")
    else:
        sentences.append("No event in the history is dated ahead, but digests may have named the wrong documents.")

    documents = misdated_documents.confirmations().values("document").distinct().count()
    if documents:
        sentences.append(f"For {count_of(documents, 'document')}, a review counts from a day that has not come.")
    sentences.append(
        f"Check the clock of every machine that runs Attest, then confirm it at {settings.BASE_URL}/clock."
    )
    return [" ".join(sentences)]


def _release_schedules() -> bool:
    """Returns whether anything lay ahead."""
    now = timezone.now()
    limit = horizon()
    session_age = timedelta(seconds=settings.SESSION_COOKIE_AGE)
    counts = [
        # First, as a sync that asked for the edits since then would find none.
        Source.objects.filter(synced_at__gt=limit).update(synced_at=None, full_sync_requested=True),
        Message.objects.waiting().filter(created_at__gt=limit).update(created_at=now),
        ReviewRequest.objects.filter(asked_on__gt=limit.date()).delete()[0],
        LiveShadow.objects.filter(started_at__gt=limit).update(started_at=now, ends_at=now),
        Session.objects.filter(expire_date__gt=limit + session_age).update(expire_date=now + session_age),
        _move_to_present(SCHEDULED),
    ]
    return any(counts)


def _release_digests() -> None:
    """One that was sent under a wrong date counts as last week's: its link ends, and its reader may get the next."""
    last_week = timezone.now() - WEEK
    Message.objects.digests().filter(finished_at__gt=horizon()).update(created_at=last_week, finished_at=last_week)


def _move_to_present(columns: Columns) -> int:
    count = 0
    for model, column in columns:
        ahead = model._default_manager.filter(**{f"{column}__gt": horizon()})
        count += ahead.update(**{column: timezone.now()})
    return count


def _format_day(moment: datetime) -> str:
    return date_text(clock(moment).today)
