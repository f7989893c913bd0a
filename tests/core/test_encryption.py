import pytest

from attest.core.encryption import decrypt, encrypt
from attest.core.errors import Refused


def test_a_sealed_secret_opens_under_its_own_key_alone(settings):
    sealed = encrypt("pässword")
    assert "ssword" not in sealed
    assert decrypt(sealed) == "pässword"
    settings.SECRET_KEY = "another"
    with pytest.raises(Refused, match="Enter it again"):
        decrypt(sealed)
