"""Keeps a form that makes a secret from making another when the response is reloaded.

That response cannot be a redirect, as the secret would have to be stored to cross it. So the form holds
`{% submission_id %}`, a random value that is counted when the form is acted on.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.http import HttpRequest
from django.utils import timezone

from attest.accounts.hashing import hash_secret
from attest.accounts.models import Attempts
from attest.core.errors import SentTwice

# Longer than a session, after which the form is refused anyway.
REMEMBER_FOR = timedelta(days=30)


@contextmanager
def refuse_resubmission(request: HttpRequest, what: str) -> Iterator[None]:
    """Raises `SentTwice` if the form has made `what` before. If the block raises, the form may be sent again."""
    value = request.POST.get("submission_id")
    if not value:
        yield
        return

    key = hash_secret(f"form {value}")
    _, is_first = Attempts.objects.get_or_create(
        key=key, defaults={"count": 1, "expires_at": timezone.now() + REMEMBER_FOR}
    )
    if not is_first:
        raise SentTwice(
            f"That form has already made {what}, and did not make another. Its secret is shown only once: "
            "if you did not copy it, make a new one."
        )
    try:
        yield
    except Exception:
        Attempts.objects.filter(key=key).delete()
        raise
