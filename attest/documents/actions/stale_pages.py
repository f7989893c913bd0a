"""A button must not overrule what happened while its page was open.

`as_of` is the length of the log when the page was made. With None, nothing is checked.
"""

from attest.core.errors import Conflict
from attest.documents import former_ids
from attest.documents.models import Document, Flag


def check_no_new_flag(document: Document, as_of: int | None) -> None:
    if as_of is not None and Flag.objects.open().filter(document=document, pk__gte=as_of).exists():
        raise Conflict(f"“{document.name}” was flagged while you had it open. Look again, then answer.")


def check_field_unchanged(document: Document, field: str, as_of: int | None) -> None:
    """Refuses if the field has another value now than it had on the page."""
    if as_of is None:
        return
    entries = former_ids.log_entries_of(document)
    events = entries.filter(position__gte=as_of).order_by("position").events()
    changes = [event for event in events if field in (event.after or {})]
    if not changes:
        return

    shown = (changes[0].before or {}).get(field)
    present = (changes[-1].after or {}).get(field)
    if shown != present:
        raise Conflict(f"“{document.name}” was changed while you had it open. Look again, then answer.")
