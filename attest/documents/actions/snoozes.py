from datetime import date, timedelta

from attest.core.clock import clock
from attest.core.errors import Refused
from attest.documents import permissions, storage
from attest.documents.actions import stale_pages
from attest.documents.actions.decisions import Decision, save_decisions
from attest.documents.actions.double_clicks import is_second_click
from attest.history.events import Actor
from attest.history.log import writing

DEFAULT_DAYS = 30
MAX_DAYS = 90


def snooze(key: str, days: int, *, actor: Actor, comment: str = "", as_of: int | None = None) -> date:
    """Stops messages about a document until the day returned. Its status and its factor stay as they are."""
    if not 1 <= days <= MAX_DAYS:
        raise Refused(f"A snooze lasts from 1 to {MAX_DAYS} days.", "days")

    until = clock().today + timedelta(days)
    _set_snooze(key, until, actor, comment, as_of)
    return until


def end_snooze(key: str, *, actor: Actor, comment: str = "", as_of: int | None = None) -> None:
    _set_snooze(key, None, actor, comment, as_of)


def _set_snooze(key: str, until: date | None, actor: Actor, comment: str, as_of: int | None) -> None:
    kind = "snoozed" if until else "snooze_ended"
    with writing(actor) as write:
        document = permissions.get_document(key, permissions.visible_to_actor(actor))
        on_behalf_of = permissions.authorise(actor, document)
        if until != document.snoozed_until:
            stale_pages.check_no_new_flag(document, as_of)
            stale_pages.check_field_unchanged(document, "snoozed_until", as_of)
        elif is_second_click(write, document, kind, comment):
            return

        decision = Decision(storage.state_of(document), {"snoozed_until": until})
        save_decisions(write, kind, [decision], comment=comment, on_behalf_of=on_behalf_of)
