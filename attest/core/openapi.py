"""Teaches drf-spectacular to read msgspec structures: `@extend_schema(request=In, parameters=…, responses=Out)`."""

from typing import Any

import msgspec
from drf_spectacular.extensions import OpenApiSerializerExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ResolvedComponent
from drf_spectacular.utils import OpenApiParameter

from attest.core.refusals import PROBLEM_JSON, Problem

REFERENCE = "#/components/schemas/{name}"


class Structures(OpenApiSerializerExtension):
    target_class = msgspec.Struct
    match_subclasses = True

    def get_name(self, auto_schema: AutoSchema, direction: Any) -> str:
        return str(self.target.__name__)

    def get_identity(self, auto_schema: AutoSchema, direction: Any) -> str:
        return self.get_name(auto_schema, direction)

    def map_serializer(self, auto_schema: AutoSchema, direction: Any) -> dict[str, Any]:
        _, schemas = msgspec.json.schema_components([self.target], ref_template=REFERENCE)
        own: dict[str, Any] = schemas.pop(self.target.__name__)
        for name, schema in schemas.items():
            auto_schema.registry.register_on_missing(ResolvedComponent(name, ResolvedComponent.SCHEMA, schema, name))
        return own


class Schema(AutoSchema):
    """Adds the token, its scope and the problem document to every operation."""

    def get_auth(self) -> list[dict[str, Any]]:
        return [{"token": []}]

    def get_description(self) -> str:  # type: ignore[override]
        return f"{super().get_description()}\n\nScope: `{self.view.scope}`.".strip()  # type: ignore[attr-defined]

    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        if operation := super().get_operation(*args, **kwargs):
            problem = {PROBLEM_JSON: {"schema": self.resolve_serializer(Problem, "response").ref}}  # type: ignore[arg-type]
            operation["responses"]["4XX"] = {"description": "Refused; `detail` says why.", "content": problem}
            operation["responses"]["503"] = {"description": "The database is away.", "content": problem}
            if "requestBody" in operation:
                operation["requestBody"]["required"] = True
            else:
                too_long = {"description": "The web server refuses a URL over 64 KB. This answer has no body."}
                operation["responses"] |= {"414": too_long, "431": too_long}
        return operation


def parameters(kind: type[msgspec.Struct]) -> list[OpenApiParameter]:
    """The query parameters that `api.query` reads into this structure."""
    schema = msgspec.json.schema_components([kind])[1][kind.__name__]
    return [
        OpenApiParameter(name, field, required=name in schema["required"], description=field.get("description", ""))
        for name, field in schema["properties"].items()
    ]
