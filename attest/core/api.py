"""JSON in and out. Bodies and query strings are typed by msgspec structures, which also give the OpenAPI document."""

import re
from typing import Any, TypeVar

import msgspec
from msgspec import inspect
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from attest.core.errors import Refused

MISSING_OR_UNKNOWN_FIELD = re.compile(r"Object (?:missing required|contains unknown) field `(.*)`", re.DOTALL)
T = TypeVar("T")


class Renderer(BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(self, data: Any, accepted_media_type: str | None = None, renderer_context: Any = None) -> bytes:
        if data is None:
            return b""
        return msgspec.json.encode(data)


class IgnoreAcceptHeader(BaseContentNegotiation):
    """Each view has one format, so an odd Accept header changes nothing."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        renderer = renderers[0]
        return renderer, renderer.media_type


def parse_body(request: Request, structure: type[T]) -> T:
    """Parse the body as JSON, whatever its Content-Type."""
    return parse_json(request.body, structure)


def parse_json(content: bytes, structure: type[T]) -> T:
    try:
        return msgspec.json.decode(content, type=structure)
    except msgspec.ValidationError as error:
        raise _to_refusal(error) from None
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refused(f"The body is not valid JSON: {error}.") from None


def parse_query(request: Request, structure: type[T]) -> T:
    """Parse the query string. A list field takes every value of its parameter; any other field the last."""
    parameters = request.query_params
    if "\0" in parameters.urlencode(safe="\0"):
        raise Refused("The query string holds a NUL character.")

    values: dict[str, Any] = parameters.dict()
    for field in inspect.type_info(structure).fields:  # type: ignore[attr-defined]
        name = field.encode_name
        field_type = field.type.type if isinstance(field.type, inspect.Metadata) else field.type
        if name in values and isinstance(field_type, inspect.CollectionType):
            values[name] = parameters.getlist(name)

    try:
        return msgspec.convert(values, structure, strict=False)
    except msgspec.ValidationError as error:
        raise _to_refusal(error) from None


def _to_refusal(error: msgspec.ValidationError) -> Refused:
    """Turn a message such as "Expected `str`, got `int` - at `$.ids[0]`" into one that leads with the field."""
    if isinstance(error.__cause__, Refused):
        return error.__cause__

    message, _, location = str(error).partition(" - at `$")
    field = location.rstrip("`")
    if match := MISSING_OR_UNKNOWN_FIELD.fullmatch(message):
        field += f".{match[1]}"
    field = field.lstrip(".")

    if not field:
        return Refused(f"{message}.")
    return Refused(f"{field}: {message}.", field)
