"""Tools' JSON Schemas in the part of OpenAPI that Gemini's `Schema` type has, and that every server takes.

What is left out only guides the model: a tool still checks its arguments against the whole schema.
"""

from typing import Any

import msgspec

from acp_server.messages import ToolSpec

_TYPES = ("string", "number", "integer", "boolean", "array", "object")
_KEPT = (
    "description",
    "default",
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "pattern",
)
_DEEPEST = 12
_MOST_NODES = 2000  # references can make a small schema unfold into a huge one


def plain_schema(root: dict[str, Any]) -> dict[str, Any]:
    budget = iter(range(_MOST_NODES))

    def plain(schema: Any, inside: tuple[str, ...]) -> dict[str, Any]:
        if not isinstance(schema, dict):
            return {"type": "string"}
        reference = str(schema.get("$ref", ""))
        if len(inside) > _DEEPEST or (reference and reference in inside) or next(budget, None) is None:
            return {"type": "object"}
        inside = (*inside, reference)
        if reference:
            return plain(_merged([_lookup(root, reference), _without(schema, "$ref")]), inside)
        if "allOf" in schema:
            members = [plain(each, inside) if "$ref" in each else each for each in _schemas(schema["allOf"])]
            return plain(_merged([*members, _without(schema, "allOf")]), inside)
        if options := _alternatives(schema):
            shared = _without(schema, "anyOf", "oneOf", "type")
            if "properties" in schema:  # the alternatives only say which properties go together
                unfolded = [_without(plain(each, inside), "required", "type") for each in options]
                return plain(_merged([*unfolded, shared, {"type": "object"}]), inside)
            if len(options) == 1:
                return plain(options[0] | shared, inside)
            return {"anyOf": [plain(each | shared, inside) for each in options]}  # it may have no siblings
        result = _scalar(schema)
        if result["type"] == "array":
            items = schema.get("items") or schema.get("prefixItems")
            result["items"] = plain(items[0] if isinstance(items, list) else items, inside)
        elif result["type"] == "object" and isinstance(named := schema.get("properties"), dict) and named:
            result["properties"] = {name: plain(each, inside) for name, each in named.items()}
            if required := [name for name in named if name in _list(schema.get("required"))]:
                result["required"] = required
        return result

    result = plain(root, ())
    if "anyOf" in result:  # a tool's arguments must be one object
        result = _merged([_without(each, "required") for each in result["anyOf"]])
    return {"properties": {}} | result | {"type": "object"}


def in_words(tool: ToolSpec) -> ToolSpec:
    """The tool with its schema in its description, for a provider that refuses even the plain one."""
    schema = msgspec.json.encode(tool.parameters).decode()
    description = f"{tool.description}\nGive it arguments by this JSON Schema: {schema}"
    return ToolSpec(tool.name, description, {"type": "object", "properties": {}})


def _alternatives(schema: dict[str, Any]) -> list[dict[str, Any]]:
    types = [{"type": each} for each in _list(schema.get("type"))]
    return [
        each
        for each in _schemas(schema.get("anyOf") or schema.get("oneOf") or types)
        if each.get("type") != "null"
    ]


def _scalar(schema: dict[str, Any]) -> dict[str, Any]:
    values = (
        [schema["const"]] if "const" in schema else [v for v in _list(schema.get("enum")) if v is not None]
    )
    kind = schema.get("type")
    if kind not in _TYPES:
        by_value = {bool: "boolean", int: "integer", float: "number"}.get(type(values[0])) if values else None
        kind = by_value or (
            "object" if "properties" in schema else "array" if "items" in schema else "string"
        )
    result = {"type": kind} | {key: schema[key] for key in _KEPT if schema.get(key) is not None}
    for exclusive, inclusive, step in (
        ("exclusiveMinimum", "minimum", 1),
        ("exclusiveMaximum", "maximum", -1),
    ):
        if type(bound := schema.get(exclusive)) in (int, float):
            result[inclusive] = schema[exclusive] + (
                step if kind == "integer" and isinstance(bound, int) else 0
            )
    if values and kind == "string" and all(isinstance(value, str) and value for value in values):
        result["enum"] = values
    elif values:  # only strings can be listed
        result["description"] = f"{result.get('description', '')} One of {values}.".strip()
    return result


def _lookup(root: Any, reference: str) -> dict[str, Any]:
    for step in reference.split("/")[1:]:
        root = root.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(root, dict) else None
    return root if reference.startswith("#") and isinstance(root, dict) else {"type": "object"}


def _merged(schemas: list[dict[str, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for schema in schemas:
        both: dict[str, Any] = {"required": _list(merged.get("required")) + _list(schema.get("required"))}
        if isinstance(merged.get("properties"), dict) and isinstance(schema.get("properties"), dict):
            both["properties"] = merged["properties"] | schema["properties"]
        merged |= schema | both
    return merged if merged.get("required") else _without(merged, "required")


def _without(schema: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in schema.items() if key not in keys}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _schemas(value: Any) -> list[dict[str, Any]]:
    return [each for each in _list(value) if isinstance(each, dict)]
