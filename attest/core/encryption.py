"""Secrets that Attest must use again, encrypted so that the database or a backup alone does not reveal them."""

from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac

from attest.core.errors import Refused


def encrypt(text: str) -> str:
    return _cipher().encrypt(text.encode()).decode() if text else ""


def decrypt(sealed: str) -> str:
    try:
        return _cipher().decrypt(sealed).decode() if sealed else ""
    except InvalidToken:
        raise Refused("The stored secret was encrypted under another ATTEST_SECRET_KEY. Enter it again.") from None


def _cipher() -> Fernet:
    return Fernet(urlsafe_b64encode(salted_hmac("attest.core.encryption", "", algorithm="sha256").digest()))
