"""The schemas that a model is given, through the converters of the providers' own SDKs. Nothing here goes online."""

import copy
import json
import re

import anthropic
import pytest
from google.genai import _mcp_utils, _transformers, types
from jsonschema import Draft202012Validator
from openai.lib._pydantic import _ensure_strict_json_schema

from support import ROOT
from support.agents import AGENTS_INTAKE, HOLD, apply, claim
from support.mcp_client import agent_of
from support.schemas import SCHEMAS

STRICT, FULL = SCHEMAS["changes.strict.schema.json"], SCHEMAS["changes.schema.json"]
IN_THE_MANUAL = json.loads(re.search(r"'extract', '(\{.*?\})'\)", (ROOT / "docs/agents.md").read_text(), re.S)[1])
VALUES = {
    "open": {"title": "Values"},
    "claims": [claim(str(n), value) for n, value in enumerate(["x", 0.5, True, ["a", 1]])],
}


def for_openai(schema):
    schema = copy.deepcopy(schema)
    return _ensure_strict_json_schema(schema, path=(), root=schema)


def from_gemini(schema: types.Schema):
    """Gemini's dialect differs from JSON Schema in capitals, and in one name."""
    text = schema.model_dump_json(exclude_none=True, by_alias=True)
    return json.loads(re.sub(r'"type":"[A-Z]+"', lambda found: found[0].lower(), text))


CONVERTERS = {
    "as published": lambda schema: schema,
    "openai": for_openai,
    "anthropic": anthropic.transform_schema,
    "gemini": lambda schema: from_gemini(_transformers.t_schema(None, copy.deepcopy(schema))),
}


def parts(schema):
    yield schema
    for part in [
        *schema.get("properties", {}).values(),
        *schema.get("anyOf", []),
        *filter(None, [schema.get("items")]),
    ]:
        yield from parts(part)


def as_a_model_must(value, schema):
    """The value as the schema forces it: a blank for each member that it lacks, and an open object as text."""
    if "properties" in schema:
        value = value or {}
        assert set(value) <= set(schema["properties"])
        names = {*value, *schema.get("required", [])}
        return {name: as_a_model_must(value.get(name), schema["properties"][name]) for name in names}
    if schema.get("type") == "array":
        return [as_a_model_must(item, schema["items"]) for item in value or []]
    if value is None:
        return schema["enum"][-1] if "enum" in schema else False if schema["type"] == "boolean" else ""
    return json.dumps(value) if isinstance(value, dict) else value


@pytest.fixture
def agent(db):
    with agent_of(db.env, "--outcomes", "approved,declined") as agent:
        yield agent


def state(db, case):
    payload = db.one("SELECT (credence_current_payload(%s::text) - 'caseId')::text", case)
    return re.sub(r"hold:[-0-9a-f]+", "hold", payload)


def test_every_schema_keeps_to_what_the_three_share(agent):
    for schema in [STRICT, *(tool.input_schema for tool in agent.tools().values())]:
        Draft202012Validator.check_schema(schema)
        for part in parts(schema):
            closing = {"additionalProperties", "title"} if schema is STRICT else set()
            assert set(part) - closing <= {"type", "description", "properties", "required", "items", "enum", "anyOf"}
            assert "anyOf" in part or part["type"] in ("object", "array", "string", "number", "boolean")
            assert bool(part.get("properties")) == (part.get("type") == "object")
            assert ("items" in part) == (part.get("type") == "array")


def test_the_strict_schema_is_closed_and_lacks_only_what_is_for_people():
    def places(schema, at=""):
        for name, member in schema.get("items", schema).get("properties", {}).items():
            yield f"{at}.{name}"
            yield from places(member, f"{at}.{name}")

    assert for_openai(STRICT) == STRICT
    assert set(places(FULL)) ^ set(places(STRICT)) == {".open.autonomous"} and "verified" not in json.dumps(STRICT)


@pytest.mark.parametrize("provider", CONVERTERS)
def test_the_manuals_changes_mean_the_same_as_strict_output(db, provider):
    schema = CONVERTERS[provider](STRICT)
    for number, changes in enumerate([IN_THE_MANUAL, {**AGENTS_INTAKE, "hold": HOLD}, VALUES]):
        output = as_a_model_must(changes, schema)
        Draft202012Validator(schema).validate(output)
        apply(db, "step", changes, f"clean {number}")
        apply(db, "step", output, f"strict {number}")
        assert state(db, f"strict {number}") == state(db, f"clean {number}")


@pytest.mark.parametrize("provider", [*CONVERTERS, "gemini's client for MCP"])
def test_the_manuals_values_get_through_every_tool_after_a_conversion(db, agent, provider):
    tools = agent.tools()

    def call(name, **arguments):
        if provider in CONVERTERS:
            schema = CONVERTERS[provider](tools[name].input_schema)
        else:
            schema = from_gemini(_mcp_utils.mcp_to_gemini_tool(tools[name]).function_declarations[0].parameters)
        arguments = as_a_model_must(arguments, schema)
        Draft202012Validator(schema).validate(arguments)
        return agent.call(name, **{"case_id": None, **arguments})

    call("record_changes", case_id="c", step="extract", changes=IN_THE_MANUAL)
    apply(db, "extract", IN_THE_MANUAL, "clean")
    assert state(db, "c") == state(db, "clean") and 'Case "c"' in call("list_cases", only="all")
    read = {"case_id": "c", "read": call("read_case", case_id="c").split()[-1]}
    call("what_changed", **read)
    detail = {"amount": 180000, "traceId": "4bf92f3577b34da6"}
    call("decide", **read, step="underwrite", outcome="approved", detail=detail)
    call("decide", **read, step="bare", outcome="approved")
    call("propose", **read, step="ask", outcome="declined", detail=detail)
    assert db.column("SELECT detail FROM ledger.decisions ORDER BY step") == [None, detail]
    assert db.rows("SELECT detail, reason FROM credence_reports.proposals") == [(detail, None)]
