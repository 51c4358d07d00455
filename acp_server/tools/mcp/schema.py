"""An MCP tool's schema in a form that providers accept. They refuse a whole request over one that is not."""

from typing import Any

_COMBINING = ("allOf", "anyOf", "oneOf")
_NOT_AT_THE_TOP = (*_COMBINING, "enum", "not", "$ref")
_VALUES = ("const", "default", "enum", "examples")  # these hold data, not schemas
_BY_NAME = ("properties", "patternProperties", "$defs", "definitions")
_DEEPEST = 8


def acceptable(schema: dict[str, Any]) -> dict[str, Any]:
    """A form of `schema` that providers accept. It may allow more; the server still checks each call."""
    top = {key: value for key, value in schema.items() if key not in _NOT_AT_THE_TOP}
    top = {key: value for key, value in top.items() if key != "$schema" or isinstance(value, str)}
    fields = {name: one if isinstance(one, dict) else {} for name, one in _properties(schema, schema).items()}
    whole: dict[str, Any] = _with_items(top | {"type": "object", "properties": fields})
    return whole


def _properties(schema: Any, root: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    """A schema's own, and those of all that it combines or refers to."""
    if not isinstance(schema, dict) or depth > _DEEPEST:
        return {}
    parts = [part for key in _COMBINING if isinstance(schema.get(key), list) for part in schema[key]]
    choices: dict[str, list[Any]] = {}
    for part in (*parts, _referred(schema, root)):
        for name, field in _properties(part, root, depth + 1).items():
            if field not in choices.setdefault(name, []):
                choices[name].append(field)
    merged = {name: fields[0] if len(fields) == 1 else {"anyOf": fields} for name, fields in choices.items()}
    own = schema.get("properties")
    return merged | own if isinstance(own, dict) else merged


def _referred(schema: dict[str, Any], root: dict[str, Any]) -> Any:
    match str(schema.get("$ref")).split("/"):
        case ["#", section, name] if isinstance(root.get(section), dict):
            return root[section].get(name)
    return None


def _with_items(schema: Any) -> Any:
    """OpenAI refuses an array that does not say what it holds."""
    if isinstance(schema, list):
        return [_with_items(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    mended: dict[str, Any] = {}
    for key, value in schema.items():
        if key in _BY_NAME and isinstance(value, dict):
            mended[key] = {name: _with_items(part) for name, part in value.items()}
        elif key == "required":  # an older draft has `true` here, and providers refuse that
            if isinstance(value, list):
                mended[key] = [name for name in value if isinstance(name, str)]
        else:
            mended[key] = value if key in _VALUES else _with_items(value)
    kind = schema.get("type")
    if kind == "array" or (isinstance(kind, list) and "array" in kind):
        mended.setdefault("items", {})
    return mended
