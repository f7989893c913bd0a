from django.contrib.sessions.backends.db import SessionStore
from django.utils import timezone

from attest.accounts.models import SignInLink
from attest.celery import every


@every(hours=6)
def forget_expired() -> None:
    """Deletes the sessions and sign-in links that have expired."""
    SessionStore.clear_expired()
    SignInLink.objects.filter(expires_at__lte=timezone.now()).delete()
