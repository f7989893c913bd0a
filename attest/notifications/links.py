"""The signed link in a person's digest. It is made when the digest is sent, and stored nowhere."""

from datetime import timedelta

from django.core.signing import BadSignature, SignatureExpired, TimestampSigner
from django.urls import reverse

from attest.accounts.models import Person
from attest.core.errors import Gone, NotFound
from attest.core.template_tags import absolute
from attest.documents import permissions
from attest.documents.models import Document
from attest.history.events import Actor
from attest.notifications.models import Message

LIFETIME = timedelta(7)
END = "z"  # a signature may end in "-" or "_", which mail programs take for punctuation after the link


def link(digest: Message) -> str:
    """The key is in the query because Django logs the path of a request that it refuses."""
    return absolute(f"{reverse('review-link')}?key={_signer().sign(digest.uuid.hex)}{END}")


def digest_of(key: str) -> Message:
    try:
        uuid = _signer().unsign(key.removesuffix(END), max_age=LIFETIME)
        return Message.objects.get(uuid=uuid)
    except SignatureExpired:
        raise Gone(f"This link has expired: it works for {LIFETIME.days} days. Sign in, or use a newer one.") from None
    except (BadSignature, Message.DoesNotExist):
        raise NotFound("This link is not valid. Check that the whole of it was copied.") from None


def documents(digest: Message) -> list[Document]:
    """Those that the digest named and that its reader still answers for, in the digest's order."""
    theirs = permissions.answered_by(digest.to).with_ids(digest.documents).select_related("owner")
    return sorted(theirs, key=lambda document: digest.documents.index(document.public_id))


def actor(digest: Message) -> Actor:
    return (Person.objects.filter(email=digest.to).first() or Person(email=digest.to)).acting("email_link")


def _signer() -> TimestampSigner:
    return TimestampSigner(salt="digest link", sep=".")
