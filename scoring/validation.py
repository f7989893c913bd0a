"""Reads msgspec's validation errors, which name the place of a fault only in their text."""

import re

from msgspec import Struct, ValidationError

MISSING_OR_UNKNOWN_FIELD = re.compile(r"Object (missing required|contains unknown) field `(.*)`", re.DOTALL)


class ValidationProblem(Struct, frozen=True, kw_only=True):
    """`path` leads to the value at fault, as in `results[0].score`, and is empty for the whole input.

    If that value is an object with a missing or an unknown field, `field` leads on to that field. Else it is `path`.
    """

    message: str
    path: str
    field: str
    is_unknown_field: bool = False


def parse_validation_error(error: ValidationError, root: str = "") -> ValidationProblem:
    """Splits an error into its message and its place. `root` is the path of the value that was being converted."""
    message, _, location = str(error).partition(" - at `$")
    path = (root + location.rstrip("`")).lstrip(".")

    match = MISSING_OR_UNKNOWN_FIELD.fullmatch(message)
    if match is None:
        return ValidationProblem(message=message, path=path, field=path)

    field = f"{path}.{match[2]}".lstrip(".")
    return ValidationProblem(message=message, path=path, field=field, is_unknown_field=match[1] == "contains unknown")
