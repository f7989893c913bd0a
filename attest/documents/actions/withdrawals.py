"""Taking a review back."""

from msgspec.structs import replace

from attest.core.errors import Conflict, Forbidden
from attest.documents import passages, permissions, storage
from attest.documents.actions.double_clicks import first_click, is_by_same_actor
from attest.documents.actions.reviews import Receipt, last_review_event
from attest.documents.models import Document, Flag, Review
from attest.documents.past.loading import read_reviews
from attest.documents.past.withdrawn import without_withdrawn_reviews
from attest.documents.review_log import REVIEW_FIELDS
from attest.documents.state import differences, event_fields
from attest.documents.successors import check_no_cycle
from attest.history.events import Actor
from attest.history.log import Write, writing


def withdraw(key: str, position: int, *, actor: Actor) -> Receipt:
    """Puts back the facts from before a document's latest review. Both events stay in the log."""
    with writing(actor) as write:
        document = permissions.get_document(key, permissions.visible_to_actor(actor))
        on_behalf_of = permissions.authorise(actor, document)
        old = storage.state_of(document)
        first = first_click(write, document, "withdrawal")
        if first is not None and first.subject == str(position):
            return Receipt(old, first.position, write.revision)

        last = last_review_event(document)
        if last is None or last.position != position:
            raise Conflict("Only a document's latest review can be withdrawn, and only once.")
        if actor.via == "email_link" and not is_by_same_actor(write, last):
            raise Forbidden("Sign in to withdraw a review that you did not make from an e-mail.")

        return take_back(write, document, position, on_behalf_of=on_behalf_of)


def take_back(
    write: Write, document: Document, position: int, *, on_behalf_of: str | None = None, comment: str | None = None
) -> Receipt:
    """Withdraws any one of the document's reviews. What later reviews have decided stands."""
    old = storage.state_of(document)
    Review.objects.filter(pk=position).update(withdrawn=True)
    new = without_withdrawn_reviews(old, [review for _, review in read_reviews(document.reviews.all())])
    if old.flagged:
        # A reader has flagged it since, so a snooze that the review ended stays ended.
        new = replace(new, snoozed_until=old.snoozed_until)
    check_no_cycle(new.id, new.superseded_by)
    (saved,) = storage.save(write, [new], {old.id: old}) or [old]

    # The next import then finds the text of the review that is back in force, and the passages since.
    if saved.reviewed_at and saved.reviewed_version != old.reviewed_version:
        document.reviews.filter(reviewed_at=saved.reviewed_at).update(version_checked=False)
    if saved != old:
        passages.forget(Document.objects.filter(pk=document.pk))
    if position == old.last_review:
        Flag.objects.filter(answered_by=position).update(answered_by=None)

    event = write.record(
        "withdrawal",
        subject=str(position),
        on_behalf_of=on_behalf_of,
        comment=comment,
        **event_fields(old),
        **differences(old, saved, REVIEW_FIELDS),
    )
    return Receipt(saved, event.position, write.revision)
