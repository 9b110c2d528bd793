"""The pydantic types that a person would write for a JSON Schema. A keyword with no counterpart is not checked."""

import functools
import operator
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

KINDS = {"string": str, "integer": int, "number": float, "boolean": bool, "null": None}
LIMITS = {
    "minimum": "ge",
    "maximum": "le",
    "exclusiveMinimum": "gt",
    "exclusiveMaximum": "lt",
    "minLength": "min_length",
    "maxLength": "max_length",
    "minItems": "min_length",
    "maxItems": "max_length",
    "pattern": "pattern",
}


def model(schema: dict[str, Any]) -> type[BaseModel]:
    fields: dict[str, Any] = {
        f"f{number}": (type_of(member), Field(... if name in schema.get("required", []) else None, alias=name))
        for number, (name, member) in enumerate(schema.get("properties", {}).items())
    }
    is_closed = schema.get("additionalProperties") is False
    return create_model("Model", __config__=ConfigDict(extra="forbid" if is_closed else "ignore"), **fields)


def type_of(schema: Any) -> Any:  # noqa: ANN401 - types are made at run time
    if not isinstance(schema, dict):
        return Any
    kind, literals = schema.get("type"), schema.get("enum", [schema["const"]] if "const" in schema else [])
    if literals and all(isinstance(one, str) for one in literals):
        return Literal[tuple(literals)]
    choices = [{**schema, "type": one} for one in kind] if isinstance(kind, list) else schema.get("anyOf")
    if choices:
        return functools.reduce(operator.or_, (Annotated[type_of(one), ...] for one in choices))
    if kind == "object":
        return model(schema) if "properties" in schema else dict[str, Any]
    base = list[type_of(schema.get("items"))] if kind == "array" else KINDS.get(kind or "", Any)  # type: ignore[misc]
    limits = {LIMITS[key]: value for key, value in schema.items() if key in LIMITS}
    return Annotated[base, Field(**limits)] if limits and base not in (Any, None) else base
