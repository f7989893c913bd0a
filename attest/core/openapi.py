"""Teaches drf-spectacular to read msgspec structures: `@extend_schema(request=In, parameters=…, responses=Out)`."""

from typing import Any

import msgspec
from drf_spectacular.extensions import OpenApiSerializerExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ResolvedComponent
from drf_spectacular.utils import OpenApiParameter

from attest.core.refusals import PROBLEM_JSON, Problem

REFERENCE_TEMPLATE = "#/components/schemas/{name}"


class StructExtension(OpenApiSerializerExtension):
    """Lets a msgspec structure stand wherever drf-spectacular takes a serializer."""

    target_class = msgspec.Struct
    match_subclasses = True

    def get_name(self, auto_schema: AutoSchema, direction: Any) -> str:
        return str(self.target.__name__)

    def get_identity(self, auto_schema: AutoSchema, direction: Any) -> str:
        return self.get_name(auto_schema, direction)

    def map_serializer(self, auto_schema: AutoSchema, direction: Any) -> dict[str, Any]:
        """Return the structure's schema, and register those of the structures within it."""
        _, schemas = msgspec.json.schema_components([self.target], ref_template=REFERENCE_TEMPLATE)
        own_schema: dict[str, Any] = schemas.pop(self.target.__name__)

        for name, schema in schemas.items():
            component = ResolvedComponent(name=name, type=ResolvedComponent.SCHEMA, schema=schema, object=name)
            auto_schema.registry.register_on_missing(component)
        return own_schema


class Schema(AutoSchema):
    """Adds the token, its scope and the problem document to every operation."""

    def get_auth(self) -> list[dict[str, Any]]:
        return [{"token": []}]

    def get_description(self) -> str:  # type: ignore[override]
        scope = self.view.scope  # type: ignore[attr-defined]
        return f"{super().get_description()}\n\nScope: `{scope}`.".strip()

    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        operation = super().get_operation(*args, **kwargs)
        if not operation:
            return None

        responses = operation["responses"]
        responses["4XX"] = self._describe_problem("Refused; `detail` says why.")
        responses["503"] = self._describe_problem("The database is away.")

        if "requestBody" in operation:
            operation["requestBody"]["required"] = True
        else:
            for status in ("414", "431"):
                responses[status] = {"description": "The web server refuses a URL over 64 KB. This answer has no body."}
        return operation

    def _describe_problem(self, description: str) -> dict[str, Any]:
        problem = self.resolve_serializer(Problem, "response")  # type: ignore[arg-type]
        return {"description": description, "content": {PROBLEM_JSON: {"schema": problem.ref}}}


def parameters(structure: type[msgspec.Struct]) -> list[OpenApiParameter]:
    """Describe the query parameters that `api.parse_query` reads into this structure."""
    _, schemas = msgspec.json.schema_components([structure])
    schema = schemas[structure.__name__]
    return [
        OpenApiParameter(name, field, required=name in schema["required"], description=field.get("description", ""))
        for name, field in schema["properties"].items()
    ]
