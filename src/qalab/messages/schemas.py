"""Tools and their JSON Schemas, as vendors write them in requests."""

from __future__ import annotations

from typing import Any

from qalab.core.json_data import dig, items


def with_lower_case_types(schema: Any) -> Any:
    """Gemini writes a schema's types in capitals."""
    if isinstance(schema, dict):
        return {
            key: item.lower() if key == "type" and isinstance(item, str) else with_lower_case_types(item)
            for key, item in schema.items()
        }
    return list(map(with_lower_case_types, schema)) if isinstance(schema, list) else schema


def functions_in(entry: Any) -> list[Any]:
    """Those of one entry of a request's `tools`, in any vendor's form."""
    holders = ("functionDeclarations", "function_declarations", "tools")
    return [each for key in holders for each in items(entry, key)] or [
        dig(entry, "function") or dig(entry, "custom") or entry
    ]


def parameters_of(function: Any) -> dict[str, Any] | None:
    keys = ("parameters", "input_schema", "parametersJsonSchema", "parameters_json_schema")
    return next((schema for key in keys if isinstance(schema := dig(function, key), dict)), None)
