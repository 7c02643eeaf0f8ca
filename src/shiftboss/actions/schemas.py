"""The JSON Schema of an action's parameters, as short as it can be: a model reads it in every run."""

from functools import cache
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from shiftboss.model.values import Value


class _Terse(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        generated = super().model_schema(schema)
        generated.pop("title", None)
        return generated

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """A parameter that can be left out need not also offer null."""
        inner: Any = schema["schema"]
        if self.mode == "validation" and schema.get("default", True) in (None, [], {}, ""):
            return self.generate_inner(inner["schema"] if inner["type"] == "nullable" else inner)
        return super().default_schema(schema)


@cache
def output_schema(result: type[Value]) -> dict[str, Any]:
    return result.model_json_schema(schema_generator=_Terse, mode="serialization")


@cache
def input_schema(params: type[Value]) -> dict[str, Any]:
    return params.model_json_schema(schema_generator=_Terse)
