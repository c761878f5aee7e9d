"""Schemas of every form, with values that jsonschema itself accepts."""

import asyncio

import pytest
from agent_framework import FunctionTool
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from codeact_app.monty.analysis import checker
from codeact_app.monty.analysis.check_worker import CheckWorker
from codeact_app.monty.prompt.descriptions import describe_tool
from codeact_app.monty.schema import stubs
from codeact_app.monty.schema.validation import validate_arguments

seeded = settings(derandomize=True, deadline=None, max_examples=120, suppress_health_check=list(HealthCheck))

texts = st.sampled_from(
    ["in progress", "class", "a-b", 'say "hi"', "it's", "\\", "a\nb", "é", "", "str", "😀"]
)
numbers = st.floats(-1e6, 1e6)
scalars = st.none() | st.booleans() | st.integers(-(10**20), 10**20) | numbers | texts
leaves = st.one_of(
    st.tuples(st.just({"type": "string"}), texts),
    st.tuples(st.just({"type": "string", "format": "date"}), st.dates().map(str)),
    st.tuples(st.just({"type": "integer"}), st.integers(-9, 9) | st.just(3.0)),
    st.tuples(st.just({"type": "number"}), numbers | st.integers(-9, 9)),
    st.tuples(st.just({"type": ["boolean", "null"]}), st.none() | st.booleans()),
    st.tuples(st.sampled_from([{}, True, {"not": {"type": "array"}}]), scalars),
    st.lists(scalars | st.just([1]), min_size=1, max_size=3).map(lambda v: ({"enum": v}, v[-1])),
    scalars.map(lambda value: ({"const": value}, value)),
    st.just(({"$ref": "#/$defs/a~1tree"}, {"kids": [{"kids": []}]})),
)
DEFINITIONS = {
    "a/tree": {
        "type": "object",
        "properties": {"kids": {"type": "array", "items": {"$ref": "#/$defs/a~1tree"}}},
    }
}


def record(fields, closed):
    schema = {"type": "object", "properties": {key: pair[0] for key, pair in fields.items()}}
    schema |= {"required": list(fields)[:1], "additionalProperties": not closed}
    return schema, {key: pair[1] for key, pair in fields.items()} | ({} if closed else {"other": 1})


def fixed(pairs):
    schema = {
        "type": "array",
        "prefixItems": [p[0] for p in pairs],
        "minItems": len(pairs),
        "maxItems": len(pairs),
    }
    return schema, [p[1] for p in pairs]


def compound(inner):
    several = st.lists(inner, min_size=1, max_size=3)
    return st.one_of(
        inner.map(lambda p: ({"type": "array", "items": p[0]}, [p[1], p[1]])),
        inner.map(lambda p: ({"type": "object", "additionalProperties": p[0]}, {"key": p[1]})),
        inner.map(lambda p: ({"allOf": [p[0], {}]}, p[1])),
        several.map(lambda pairs: ({"anyOf": [p[0] for p in pairs]}, pairs[-1][1])),
        several.map(fixed),
        st.builds(record, st.dictionaries(texts, inner, max_size=3), st.booleans()),
    )


schemas_with_values = st.recursive(leaves, compound, max_leaves=6)


def make_tool(schema, name="echo"):
    parameters = {"type": "object", "properties": {"value": schema, "count": {"type": "integer"}}}
    result = {"type": "object", "properties": {"value": schema, "label": {"type": "string"}}}
    return FunctionTool(
        name=name,
        func=lambda **_: None,
        input_model=parameters | {"$defs": DEFINITIONS},
        additional_properties={"return_schema": result | {"$defs": DEFINITIONS}},
    )


def check(code, tool):
    return asyncio.run(checker.check(code, [tool], []))


@pytest.fixture(scope="module")
def worker():
    worker = CheckWorker()
    yield worker
    worker.close()


@seeded
@given(schemas_with_values)
def test_a_valid_value_is_accepted_as_a_literal_a_variable_or_a_result(pair):
    schema, value = pair
    tool = make_tool(schema)
    Draft202012Validator(tool.parameters()).validate({"value": value})
    code = f"first = await echo(value={value!r})\nheld = {value!r}\nawait echo(value=held)\n"
    assert check(code + "await echo(value=first['value'])", tool).text == ""
    assert validate_arguments(tool, {"value": value}) == {"value": value}


@seeded
@given(schemas_with_values, schemas_with_values)
def test_what_the_check_refuses_the_schema_refuses_too(pair, other):
    tool = make_tool(pair[0])
    valid = Draft202012Validator(tool.parameters()).is_valid({"value": other[1]})
    assert check(f"await echo(value={other[1]!r})", tool).ok or not valid


@seeded
@given(schemas_with_values)
def test_no_schema_switches_checking_off(worker, pair):
    tool = make_tool(pair[0])
    findings = worker.type_findings(f"{stubs.PRELUDE}\n{stubs.declare(tool, 'echo')}")
    assert findings == []
    assert "count: expected int, got str" in check("await echo(count=(await echo())['label'])", tool).text


@pytest.mark.parametrize(
    "schema",
    [
        {"$ref": "#/nowhere"},
        {"$ref": "#"},
        {"$ref": "other.json"},
        {"type": "file"},
        {"type": "array", "items": [{"type": "string"}]},
        {"type": "object", "properties": [], "required": True},
        {"type": "string", "x-python-type": {"a": 1}},
        {"enum": []},
        {"anyOf": []},
        {"enum": [float("inf"), float("nan")]},
    ],
)
def test_an_odd_schema_leaves_the_other_parameters_checked(schema):
    tool = make_tool(schema)
    assert "Returns: {" in describe_tool(tool, "compact")
    assert "count: expected int" in check("await echo(count=(await echo())['label'])", tool).text


def test_a_schema_that_reuses_its_parts_stays_small():
    parts = {"0": {"type": "integer"}}
    for level in range(1, 19):
        parts[str(level)] = fixed([({"$ref": f"#/$defs/{level - 1}"}, None)] * 3)[0]
    tool = FunctionTool(
        name="f", additional_properties={"return_schema": {"$ref": "#/$defs/18", "$defs": parts}}
    )
    assert len(stubs.declare(tool, "f")) + len(describe_tool(tool, "compact")) < 50_000


@pytest.mark.parametrize(
    "name", ["fx-rate", "2fast", "class", "sum", "open", "asyncio", "call_tool", "ﬁnd", "__name__"]
)
def test_some_names_are_reached_only_through_call_tool(name):
    tool = make_tool({"type": "string"}, name)
    assert not stubs.callable_name(name)
    assert check(f"await call_tool({name!r}, value='a')", tool).ok
    assert not check(f"await call_tool({name!r}, value=1)", tool).ok


@pytest.mark.parametrize("name", ["fetch", "match", "input", "größe", "_private"])
def test_other_names_are_functions(name):
    assert stubs.callable_name(name)
    assert not check(f"await {name}(value=1)", make_tool({"type": "string"}, name)).ok
