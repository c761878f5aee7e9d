import asyncio
import base64
import contextvars
import json
import subprocess
import sys
import threading
from collections import Counter, deque, namedtuple
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum, IntEnum
from pathlib import Path
from typing import Annotated, Any
from uuid import UUID

import pytest
from agent_framework import Content, FunctionInvocationContext, FunctionTool, tool
from agent_framework.exceptions import ToolException
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr, create_model

from codeact_app.monty import ToolError
from codeact_app.monty.execution.invocation import invoke
from codeact_app.monty.schema.conversion import to_sandbox
from codeact_app.monty.schema.rendering import to_json
from codeact_app.monty.schema.validation import validate_arguments
from tests.monty.plain_monty import run

seeded = settings(derandomize=True, deadline=None, max_examples=250, suppress_health_check=list(HealthCheck))


class Colour(Enum):
    RED = "red"
    BLUE = "blue"


class Level(IntEnum):
    LOW = 1


@dataclass(frozen=True)
class Point:
    x: int
    y: int


class Order(BaseModel):
    order_id: UUID = Field(alias="orderId")
    colour: Colour


def taking(kind):
    return FunctionTool(
        name="take", func=lambda value: value, input_model=create_model("Take", value=(kind, ...))
    )


def with_schema(schema):
    return FunctionTool(
        name="take", func=lambda **arguments: arguments, input_model={"type": "object", **schema}
    )


# Each is a type, with a strategy for its values.
scalar_types = st.sampled_from(
    [
        (int, st.integers()),
        (float, st.floats(allow_nan=False)),
        (bool, st.booleans()),
        (str, st.text()),
        (bytes, st.binary()),
        (Decimal, st.decimals(allow_nan=False, allow_infinity=False)),
        (date, st.dates()),
        (datetime, st.datetimes(timezones=st.sampled_from([None, UTC]))),
        (time, st.times()),
        (timedelta, st.timedeltas(timedelta(days=-9999), timedelta(days=9999))),
        (UUID, st.uuids()),
        (Path, st.just(Path("/data/a b.csv"))),
        (Colour, st.sampled_from(Colour)),
        (Level, st.sampled_from(Level)),
        (Point, st.builds(Point, st.integers(), st.integers())),
        (Order, st.builds(Order, orderId=st.uuids(), colour=st.sampled_from(Colour))),
        (set[date], st.sets(st.dates(), max_size=3)),
        (dict[int, str], st.dictionaries(st.integers(), st.text(), max_size=3)),
    ]
)


def containers(inner):
    def wrap(pair, choice):
        kind, values = pair
        model = create_model("Box", item=(kind, ...))
        return [
            (list[kind], st.lists(values, max_size=3)),
            (tuple[kind, int], st.tuples(values, st.integers())),
            (dict[UUID, kind], st.dictionaries(st.uuids(), values, max_size=2)),
            (kind | None, st.none() | values),
            (model, st.builds(model, item=values)),
        ][choice]

    return st.builds(wrap, inner, st.integers(0, 4))


typed_values = st.recursive(scalar_types, containers, max_leaves=3).flatmap(
    lambda pair: st.tuples(st.just(pair[0]), pair[1])
)


@seeded
@given(typed_values)
def test_a_value_comes_back_equal_from_the_sandbox_and_from_its_json_form(monty, pair):
    kind, value = pair
    take = taking(kind)
    from_script = run(monty, "value", inputs={"value": to_sandbox(value)})
    assert validate_arguments(take, {"value": from_script}) == {"value": value}
    stored = json.dumps(to_json({"value": value}), allow_nan=False)
    assert validate_arguments(take, json.loads(stored)) == {"value": value}


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (Order(orderId=UUID(int=1), colour="red"), {"order_id": str(UUID(int=1)), "colour": "red"}),
        ({Level.LOW: bytearray(b"\xff")}, {1: b"\xff"}),
        ({Point(1, 2)}, {(1, 2)}),
        (deque([Point(1, 2)]), [{"x": 1, "y": 2}]),
        (Counter("aa"), {"a": 2}),
        ({"a": 1}.keys(), ["a"]),
        (range(2), [0, 1]),
        (Decimal("0.10"), Decimal("0.10")),
        ([Content.from_text("words")], ["words"]),
        ({"key": SecretStr("hunter2")}, {"key": "**********"}),
    ],
)
def test_a_result_arrives_as_plain_values(monty, result, expected):
    assert repr(run(monty, "value", inputs={"value": to_sandbox(result)})) == repr(expected)


def test_a_named_tuple_keeps_its_names(monty):
    result = namedtuple("Pair", "colour size")(Colour.RED, 2)
    assert run(monty, "value.colour, value[1]", inputs={"value": to_sandbox(result)}) == ("red", 2)


def test_a_result_that_cannot_cross_is_named_by_its_type():
    circle = []
    circle.append(circle)
    for result, text in [
        ([object()], "type object"),
        (circle, "contains itself"),
        (range(10**12), "more than"),
    ]:
        with pytest.raises(TypeError, match=text):
            to_sandbox(result)


@pytest.mark.parametrize("take", [taking(int), with_schema({"properties": {"value": {"type": "integer"}}})])
def test_wrong_names_and_types_are_refused(take):
    with pytest.raises(
        TypeError, match=r"Invalid arguments for take: unknown name 'valeu' \(expected value\)"
    ):
        validate_arguments(take, {"value": 1, "valeu": 1})
    with pytest.raises(TypeError, match=r"Invalid arguments for take: value: .*integer"):
        validate_arguments(take, {"value": "one"})


@pytest.mark.parametrize("schema", [{}, {"properties": {}, "additionalProperties": {"type": "integer"}}])
def test_a_schema_may_provide_for_other_names(schema):
    assert validate_arguments(with_schema(schema), {"anything": 1}) == {"anything": 1}


def test_a_schema_tool_gets_json_in_the_types_that_it_asked_for():
    kinds = {"day": "string", "price": "number", "exact": "string", "count": "integer", "tags": "array"}
    take = with_schema({"properties": {name: {"type": kind} for name, kind in kinds.items()}})
    raw = {
        "day": date(2024, 1, 2),
        "price": Decimal("1.5"),
        "exact": Decimal("1.10"),
        "count": 3.0,
        "tags": {"a"},
    }
    assert json.dumps(validate_arguments(take, raw)) == (
        '{"day": "2024-01-02", "price": 1.5, "exact": "1.10", "count": 3, "tags": ["a"]}'
    )


def test_a_schema_tool_keeps_every_digit_of_a_whole_decimal():
    take = with_schema({"properties": {"id": {"type": "number"}}})
    assert validate_arguments(take, {"id": Decimal("12345678901234567891")}) == {"id": 12345678901234567891}


def test_a_schemas_references_are_not_fetched(tmp_path):
    (tmp_path / "any.json").write_text("{}")
    take = with_schema({"properties": {"value": {"$ref": (tmp_path / "any.json").as_uri()}}})
    with pytest.raises(TypeError, match="could not be validated"):
        validate_arguments(take, {"value": 1})


@pytest.mark.parametrize("error", [ValueError, AssertionError, RuntimeError, TypeError, ToolError])
def test_only_a_tool_error_lets_a_validator_speak_to_the_script(error):
    def refuse(value):
        raise error("hunter2")

    with pytest.raises(TypeError) as raised:
        validate_arguments(taking(Annotated[int, AfterValidator(refuse)]), {"value": 1})
    assert ("hunter2" in str(raised.value)) is (error is ToolError)


def test_a_strict_model_takes_its_json_form():
    class Strict(BaseModel):
        model_config = ConfigDict(strict=True)
        day: date

    assert validate_arguments(taking(Strict), {"value": {"day": "2024-01-02"}})["value"].day == date(
        2024, 1, 2
    )


def test_a_secrets_mask_is_never_taken_for_the_secret():
    take = taking(SecretStr)
    with pytest.raises(TypeError, match="not its mask"):
        validate_arguments(take, to_json(validate_arguments(take, {"value": "hunter2"})))


def test_arguments_that_are_huge_when_written_out_are_refused():
    wide, deep = ["x" * 1_000_000], []
    for _ in range(30):
        wide = [wide, wide]
    for _ in range(200):
        deep = [deep]
    for value in (wide, deep):
        with pytest.raises(TypeError, match="exceed 100 levels of nesting or 64 MB"):
            validate_arguments(taking(Any), {"value": value})


async def test_a_function_gets_its_models_defaults_and_context():
    @tool
    def take(order: Order, context: FunctionInvocationContext, size: int = Field(3, ge=1)):
        return order.colour, size, context.function.name

    raw = {"order": {"orderId": str(UUID(int=1)), "colour": "red"}}
    assert await invoke(take, validate_arguments(take, raw)) == (Colour.RED, 3, "take")
    with pytest.raises(TypeError, match="unknown name 'context'"):
        validate_arguments(take, raw | {"context": 1})


async def test_a_tools_own_limits_keep_counting():
    @tool(max_invocations=2)
    def once():
        return 1

    @tool(max_invocation_exceptions=1)
    async def failing():
        raise KeyError

    assert [await invoke(once, {}), await invoke(once, {})] == [1, 1]
    with pytest.raises(KeyError):
        await invoke(failing, {})
    for spent in (once, failing):
        with pytest.raises(ToolException, match="maximum"):
            await invoke(spent, {})


async def test_slow_sync_tools_do_not_starve_a_quick_one():
    release, caller = threading.Event(), contextvars.ContextVar("caller")
    slow, quick = tool(lambda: release.wait(60), name="slow"), tool(lambda: caller.get(), name="quick")
    waiting = asyncio.gather(*(invoke(slow, {}) for _ in range(200)))
    await asyncio.sleep(0)
    caller.set("this task")
    try:
        assert await asyncio.wait_for(invoke(quick, {}), 30) == "this task"
    finally:
        release.set()
    assert await waiting == [True] * 200


async def test_generators_are_read_off_the_loop_and_stop_iteration_is_an_error():
    def threads():
        yield threading.current_thread()

    async def numbers():
        yield 1

    assert await invoke(tool(threads), {}) != [threading.current_thread()]
    assert await invoke(tool(numbers), {}) == [1]
    with pytest.raises(RuntimeError):
        await invoke(tool(lambda: next(iter([])), name="empty"), {})


def test_a_call_has_a_span_when_tracing_is_set_up():
    # In a process of its own, since a tracer provider can be set only once.
    program = """
import asyncio
from agent_framework import tool
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from codeact_app.monty.execution.invocation import invoke
trace.set_tracer_provider(TracerProvider())
print(asyncio.run(invoke(tool(lambda: trace.get_current_span().name, name="traced"), {})))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "execute_tool traced\n"


def test_long_bytes_are_shown_whole_wherever_their_pieces_end():
    text = "x" + "語" * 1_000_000
    assert to_json(text.encode()) == text
    assert base64.b64decode(to_json(text.encode()[:-1])["$base64"]) == text.encode()[:-1]
    assert to_json(text + "\ud800") == text + "?"
