"""The signed link in a person's digest. It is made when the digest is sent, and stored nowhere."""

from datetime import timedelta

from django.core.signing import BadSignature, SignatureExpired, TimestampSigner
from django.urls import reverse
from django.utils import timezone

from attest.accounts.models import Person
from attest.core.errors import Gone, NotFound
from attest.core.template_tags import absolute
from attest.documents import permissions
from attest.documents.models import Document
from attest.history.events import Actor
from attest.notifications.models import Message

LIFETIME = timedelta(days=7)
EXPIRED = f"This link has expired: it works for {LIFETIME.days} days. Sign in, or use a newer one."
# A signature may end in "-" or "_", which mail programs take for punctuation after the link.
KEY_SUFFIX = "z"


def build_url(digest: Message) -> str:
    """The key is in the query because Django logs the path of a request that it refuses."""
    key = _make_signer().sign(digest.uuid.hex) + KEY_SUFFIX
    return absolute(f"{reverse('review-link')}?key={key}")


def get_digest(key: str) -> Message:
    """Returns the digest that a link's key stands for, or refuses the key."""
    try:
        uuid = _make_signer().unsign(key.removesuffix(KEY_SUFFIX), max_age=LIFETIME)
        digest = Message.objects.get(uuid=uuid)
    except SignatureExpired:
        raise Gone(EXPIRED) from None
    except (BadSignature, Message.DoesNotExist):
        raise NotFound("This link is not valid. Check that the whole of it was copied.") from None

    # A signature that was made while the clock was ahead would hold for too long.
    if digest.finished_at and digest.finished_at <= timezone.now() - LIFETIME:
        raise Gone(EXPIRED)
    if Person.objects.filter(email=digest.to, deactivated_at__gte=digest.created_at).exists():
        raise Gone("This link ended when its reader's account was deactivated. Sign in, or use a newer one.")
    return digest


def list_documents(digest: Message) -> list[Document]:
    """Those that the digest named and that its reader still answers for, in the digest's order."""
    items = digest.items.filter(document__in=permissions.assigned_to(digest.to))
    items = items.select_related("document").order_by("position")
    return [item.document for item in items]


def get_actor(digest: Message) -> Actor:
    """Whoever holds the link acts in the name of the digest's reader, who needs no account."""
    # Not `find_person`, which refuses some spellings that an owner may have.
    reader = Person.objects.filter(email=digest.to).first()
    if reader is None:
        reader = Person(email=digest.to)
    return reader.acting("email_link")


def _make_signer() -> TimestampSigner:
    return TimestampSigner(salt="digest link", sep=".")
