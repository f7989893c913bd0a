"""Secrets that Attest must use again, encrypted so that the database or a backup alone does not reveal them."""

from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac

from attest.core.errors import Refused

KEY_SALT = "attest.sealed"  # stored secrets can be read only while this stays the same


def encrypt(text: str) -> str:
    if not text:
        return ""
    return _make_cipher().encrypt(text.encode()).decode()


def decrypt(ciphertext: str) -> str:
    if not ciphertext:
        return ""
    try:
        return _make_cipher().decrypt(ciphertext).decode()
    except InvalidToken:
        raise Refused("The stored secret was encrypted under another ATTEST_SECRET_KEY. Enter it again.") from None


def _make_cipher() -> Fernet:
    """The key is derived from `settings.SECRET_KEY`."""
    key = salted_hmac(KEY_SALT, "", algorithm="sha256").digest()
    return Fernet(urlsafe_b64encode(key))
