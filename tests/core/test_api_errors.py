import pytest

from attest.core.api import parse_json
from attest.core.errors import Refused
from scoring.messages import RerankRequest


@pytest.mark.parametrize(
    ("body", "field"),
    [
        (b"[]", None),
        (b"{}", "results"),
        (b'{"results": [], "colour": 1}', "colour"),
        (b'{"results": [{}]}', "results[0].id"),
        (b'{"results": [{"id": 1}]}', "results[0].id"),
    ],
)
def test_a_refusal_of_a_body_leads_with_the_field_at_fault(body, field):
    with pytest.raises(Refused) as caught:
        parse_json(body, RerankRequest)

    assert caught.value.field == field
    assert str(caught.value).startswith(f"{field}: " if field else "Expected")
    assert "$" not in str(caught.value)
