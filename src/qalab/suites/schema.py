"""The suite file's JSON Schema, for editors. It is made from the forms that the loader uses."""

from __future__ import annotations

from typing import Any

from pydantic import BaseModel

from qalab.config import plugins
from qalab.observers.base import Matching
from qalab.suites.checks import NEGATION, check_class
from qalab.suites.environment_forms import EnvironmentForm
from qalab.suites.forms import AgentForm, CaseForm, SuiteForm, ToolForm

Schema = dict[str, Any]

_STRING = {"type": "string"}


def suite_schema() -> Schema:
    definitions: Schema = {}

    def schema_of(form: type[BaseModel]) -> Schema:
        schema: Schema = _as_written(form.model_json_schema())
        definitions.update(schema.pop("$defs", {}))
        return schema

    suite, agent, tool = schema_of(SuiteForm), schema_of(AgentForm), schema_of(ToolForm)
    wrapped = {"type": {"const": "function"}, "function": dict(tool)}
    definitions["Tool"] = {**tool, "required": [], "properties": tool["properties"] | wrapped}
    definitions["Tool"]["anyOf"] = [{"required": ["name"]}, {"required": ["function"]}]
    agent["properties"]["tools"] |= {"anyOf": [_STRING, {"type": "array", "items": _ref("Tool")}]}
    traces, sources = schema_of(Matching), sorted(plugins.names("observer"))
    for name in sources:
        traces["properties"][name] = {"anyOf": [schema_of(plugins.load("observer", name)), {"type": "null"}]}
    definitions["Traces"] = {"anyOf": [{"enum": sources}, traces | {"oneOf": [{"required": [n]} for n in sources]}]}
    agent["properties"]["traces"] |= _ref("Traces")
    targets: list[Schema] = [{"const": "recorded"}]
    for kind in sorted(plugins.names("target")):
        own = schema_of(plugins.load("target", kind))
        required = [] if kind == "model" else [kind]
        properties = own["properties"] | agent["properties"]
        targets.append({**own, "required": required, "minProperties": 1, "properties": properties})

    definitions["Target"] = {"anyOf": [*targets, {"type": "array", "minItems": 1, "items": _ref("Target")}]}

    values, bare = {}, []
    for plain in sorted(plugins.names("check")):
        form = check_class(plain)[0]
        own = schema_of(form)
        value = own["properties"]["value"] | {"description": own.get("description", "")}
        if value.get("type") == "null":
            value = {"enum": [None, True], "description": value["description"]}
        for name in (plain, NEGATION + plain) if form.negatable else (plain,):
            values[name] = value
            bare += [] if own.get("required") else [name]
    sources_of_rules = {"anyOf": [_STRING, _ref("Rule")]}
    values["policy"]["anyOf"] = [sources_of_rules, {"type": "array", "minItems": 1, "items": sources_of_rules}]
    suite["properties"]["policy"] |= {"anyOf": values["policy"]["anyOf"]}
    named = {"type": "object", "properties": values, "additionalProperties": False, "minProperties": 1}
    definitions["Check"] = {"anyOf": [{"enum": bare}, named]}

    case = definitions["Case"] = schema_of(CaseForm)
    case["properties"]["turns"] = {"type": "array", "minItems": 1, "items": {"anyOf": [_STRING, _ref("TurnForm")]}}
    case["properties"]["expected"] = {}
    fault = {"anyOf": [definitions["FaultForm"]["properties"]["kind"], _ref("FaultForm")]}
    case["properties"]["faults"]["additionalProperties"] = {"anyOf": [fault, {"type": "array", "items": fault}]}
    of_model = {"anyOf": [definitions["ModelFaultForm"]["properties"]["kind"], _ref("ModelFaultForm")]}
    case["properties"]["model_faults"] |= {"type": ["array", "object", "string"], "items": of_model}
    suite["properties"]["environment"] = schema_of(EnvironmentForm) | suite["properties"]["environment"]
    for holder in (suite, case, definitions["TurnForm"]):
        holder["properties"]["checks"]["anyOf"] = [{"type": "array", "items": _ref("Check")}, _ref("Check")]
    entries = {"type": "array", "minItems": 1, "items": {"anyOf": [_STRING, _ref("Case")]}}
    suite["properties"] |= {"target": _ref("Target"), "cases": {"anyOf": [_STRING, _ref("Case"), entries]}}
    caps = suite["properties"]["max_per_host"]
    suite["properties"]["max_per_host"] = {
        "description": caps.pop("description"),
        "anyOf": [caps, caps["additionalProperties"]],
    }
    header = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "qalab suite"}
    return {**header, **suite, "$defs": definitions}


def _ref(name: str) -> Schema:
    return {"$ref": f"#/$defs/{name}"}


def _as_written(schema: Any) -> Any:
    """Allow what the loader allows: a bare number or boolean for text, and one item for a list of one."""
    if isinstance(schema, list):
        return [_as_written(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    result = {
        k: v if k == "default" else _as_written(v)
        for k, v in schema.items()
        if not (k == "title" and isinstance(v, str))
    }
    if result.get("type") == "string":
        result["type"] = ["string", "number", "boolean"]
    elif result.get("type") == "array":
        notes = {key: result.pop(key) for key in ("description", "default") if key in result}
        return {**notes, "anyOf": [result, result["items"]]}
    return result
