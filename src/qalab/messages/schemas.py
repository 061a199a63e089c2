"""JSON Schemas as vendors write them in requests."""

from __future__ import annotations

from typing import Any


def with_lower_case_types(schema: Any) -> Any:
    """Gemini writes a schema's types in capitals."""
    if isinstance(schema, dict):
        return {
            key: item.lower() if key == "type" and isinstance(item, str) else with_lower_case_types(item)
            for key, item in schema.items()
        }
    return list(map(with_lower_case_types, schema)) if isinstance(schema, list) else schema
