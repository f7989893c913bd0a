"""JSON in and out. Bodies and query strings are typed by msgspec structures, which also give the OpenAPI document."""

from typing import Any, TypeVar

import msgspec
from django.conf import settings
from msgspec import inspect
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from attest.core.errors import Refused
from attest.core.refusals import too_large

T = TypeVar("T")
BAD_JSON = (msgspec.DecodeError, UnicodeError, RecursionError)


class Renderer(BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(self, data: Any, accepted_media_type: str | None = None, renderer_context: Any = None) -> bytes:
        return b"" if data is None else msgspec.json.encode(data)


class AlwaysJSON(BaseContentNegotiation):
    """An odd Accept header changes nothing, and `body` heeds no Content-Type."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


def body(request: Request, kind: type[T]) -> T:
    return decoded(raw_body(request), kind)


def raw_body(request: Request) -> bytes:
    # WSGI has already undone chunked encoding, but Django reads nothing when there is no Content-Length.
    limit, chunked = settings.DATA_UPLOAD_MAX_MEMORY_SIZE, "Transfer-Encoding" in request.headers
    raw: bytes = request.META["wsgi.input"].read(limit + 1) if chunked else request.body
    if len(raw) > limit:
        raise too_large()
    return raw


def decoded(raw: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(raw, type=kind)
    except BAD_JSON as error:
        raise refusal(error) from None


def query(request: Request, kind: type[T]) -> T:
    """A list field takes every value of its parameter; any other field the last."""
    fields = inspect.type_info(kind).fields  # type: ignore[attr-defined]
    lists = {field.encode_name for field in fields if isinstance(field.type, inspect.CollectionType)}
    values = {name: given if name in lists else given[-1] for name, given in request.query_params.lists()}
    if "\0" in request.query_params.urlencode(safe="\0"):
        raise Refused("The query string holds a NUL character.")
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        raise refusal(error) from None


def refusal(error: Exception) -> Refused:
    """Turns msgspec's complaint into one that names the field."""
    if isinstance(error.__cause__, Refused):
        return error.__cause__
    if not isinstance(error, msgspec.ValidationError):
        return Refused(f"The body is not valid JSON: {error}.")
    message, _, path = str(error).partition(" - at `$")
    field = path.rstrip("`")
    if message.startswith("Object ") and "field `" in message:
        field += "." + message.split("`")[1]
    field = field.lstrip(".")
    return Refused(f"{field}: {message}." if field else f"{message}.", field or None)
