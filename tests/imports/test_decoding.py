import pytest

from attest.core.errors import Refused
from attest.imports.readers.decoding import decode


@pytest.mark.parametrize("text", ["id,title\na,b\u200bc\n", "id\n\ue000\u200b\n", "id\nAußendienst\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_is_read_as_such_however_short_and_odd(text, encoding):
    assert decode(text.encode(encoding)).text == text


def test_another_alphabet_is_not_taken_for_western_european():
    with pytest.raises(Refused, match="--encoding"):
        decode("id,title\na,Порядок проверки документов\n".encode("cp1251"))
