import msgspec
import pytest

from scoring.messages import RerankRequest
from scoring.validation import parse_validation_error


@pytest.mark.parametrize(
    ("value", "root", "path", "field", "is_unknown_field"),
    [
        ([], "", "", "", False),
        ({}, "", "", "results", False),
        ({"results": [], "colour": 1}, "", "", "colour", True),
        ({"results": [], "colour": 1}, "body", "body", "body.colour", True),
        ({"results": [{}]}, "", "results[0]", "results[0].id", False),
        ({"results": [{"id": 1}]}, "body", "body.results[0].id", "body.results[0].id", False),
    ],
)
def test_an_error_is_split_into_its_message_and_its_place(value, root, path, field, is_unknown_field):
    with pytest.raises(msgspec.ValidationError) as caught:
        msgspec.convert(value, RerankRequest)

    problem = parse_validation_error(caught.value, root)

    assert (problem.path, problem.field, problem.is_unknown_field) == (path, field, is_unknown_field)
    assert str(caught.value).startswith(problem.message)
    assert "$" not in problem.message
