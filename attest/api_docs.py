"""The OpenAPI document, and a page that presents it."""

from functools import cache
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from attest.accounts.api import BearerAuthentication
from attest.core.refusals import refuse


@cache
def document() -> dict[str, Any]:
    from drf_spectacular.generators import SchemaGenerator

    return dict(SchemaGenerator().get_schema(public=True))


@login_not_required
def schema(request: HttpRequest) -> HttpResponse:
    """For any token, and for anyone signed in."""
    try:
        if not request.user.is_authenticated:
            BearerAuthentication().authenticate(Request(request))
    except AuthenticationFailed as error:
        return refuse(request, 401, str(error))
    return JsonResponse(document(), json_dumps_params={"indent": 2})


def page(request: HttpRequest) -> HttpResponse:
    return render(request, "api_docs.html", _outline())


@cache
def _outline() -> dict[str, Any]:
    operations = [
        {
            "name": f"{method.upper()} {path}",
            "description": operation.get("description", "").replace("`", ""),
            "body": _content(operation.get("requestBody", {})),
            "answer": _content(operation["responses"][min(operation["responses"])]),
            "fields": [
                _field(one["name"], one["schema"], one.get("required")) for one in operation.get("parameters", ())
            ],
        }
        for path, methods in document()["paths"].items()
        for method, operation in methods.items()
    ]
    structures = {
        name: [_field(key, field, key in one.get("required", ())) for key, field in one.get("properties", {}).items()]
        for name, one in document()["components"]["schemas"].items()
    }
    return {"operations": operations, "structures": structures}


def _field(name: str, field: dict[str, Any], required: object) -> tuple[str, str, str]:
    return name, _type(field) + ", required" * bool(required), field.get("description", "").replace("`", "")


def _content(message: dict[str, Any]) -> str:
    return _type(message.get("content", {}).get("application/json", {}).get("schema", {}))


def _type(field: dict[str, Any]) -> str:
    if "$ref" in field:
        return str(field["$ref"].rpartition("/")[2])
    if choices := field.get("anyOf") or field.get("oneOf"):
        return " or ".join(map(_type, choices))
    if "enum" in field:
        return " | ".join(str(value) for value in field["enum"] if value)
    if isinstance(field.get("items"), dict):
        return f"list of {_type(field['items'])}"
    if isinstance(field.get("additionalProperties"), dict):
        return f"map to {_type(field['additionalProperties']) or 'anything'}"
    return str(field.get("format") or field.get("type", ""))
