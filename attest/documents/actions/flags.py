from msgspec.structs import replace

from attest.core.errors import Refused
from attest.documents import permissions, storage
from attest.documents.actions.double_clicks import first_click
from attest.documents.limits import check_comment
from attest.documents.models import Flag
from attest.documents.state import differences, event_fields
from attest.history.events import Actor
from attest.history.log import writing


def flag(key: str, *, actor: Actor, comment: str = "") -> None:
    """A reader thinks that the document is out of date. This asks its owner and changes no factor."""
    check_comment(comment)
    with writing(actor) as write:
        document = permissions.get_document(key, permissions.visible_to_actor(actor))
        if document.retired or not document.tracked:
            raise Refused("Only a tracked document that is not retired has an owner to ask.")

        first = first_click(write, document, "flagged")
        is_repeat = first is not None and first.comment == comment
        if document.flagged and (is_repeat or not comment):
            return

        old = storage.state_of(document)
        new = replace(old, flagged=True)
        storage.save(write, [new], {old.id: old})
        event = write.record(
            "flagged", comment=comment or None, **event_fields(new), **differences(old, new, ["flagged"])
        )
        Flag.objects.create(
            event_id=event.position,
            document=document,
            flagged_at=write.now,
            reporter=actor.email or actor.name,
            comment=comment,
        )
