import gc
import json
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Annotated, Literal, NamedTuple, NotRequired, TypedDict
from uuid import UUID

import pytest
from agent_framework import FunctionTool, tool
from pydantic import BaseModel, Field

from codeact_app.monty import FileMount
from codeact_app.monty.prompt.descriptions import describe_tool, validate_format
from codeact_app.monty.prompt.instructions import build_instructions, tool_description


@tool
def search(
    query: Annotated[str, "Words to find"], state: Literal["in progress", "done"] = "done"
) -> list[str]:
    """Search the tickets."""


class Node(BaseModel):
    name: str = Field(alias="Name")
    children: list["Node"] = []


class Row(TypedDict):
    day: date
    note: NotRequired[str]


class Pair(NamedTuple):
    left: int
    right: bytes


class Colour(Enum):
    RED = "red"
    BLUE = "blue"


@dataclass
class Line:
    id: UUID
    price: Decimal
    colour: Colour


def annotated(**annotations):
    def function(value=None): ...

    function.__annotations__ = annotations
    return tool(function)


def test_compact_form_gives_each_parameters_facts_and_the_result():
    assert describe_tool(search, "compact") == (
        "- `search`: Search the tickets.\n"
        "  Parameters:\n"
        "  - `query` (string, required): Words to find\n"
        '  - `state` (string, optional, one of ["in progress", "done"], default "done")\n'
        "  Returns: list[str]"
    )


@pytest.mark.parametrize("kind", [list[int], int | str, Node, date, Colour, Annotated[int, Field(ge=1)]])
def test_compact_form_falls_back_to_the_schema_rather_than_lose_something(kind):
    described = annotated(value=kind)
    assert json.dumps(described.parameters()) in describe_tool(described, "compact")


def test_a_mapping_chooses_by_exact_name():
    assert describe_tool(search, {"search": "json"}) == describe_tool(search, "json")
    assert describe_tool(search, {"Search": "json"}) == describe_tool(search, "compact")
    assert json.dumps(search.parameters()) in describe_tool(search, "json")


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (None, "None"),
        (object, "Any"),
        (Iterator[date], "list[date]"),
        (dict[int, set[Decimal]] | None, "dict[int, set[Decimal]] | None"),
        (Pair, "tuple[int, bytes]"),
        (Line, """{"id": str, "price": Decimal, "colour": 'red' | 'blue'}"""),
        (list[Row], 'list[Row], where Row = {"day": date, "note"?: str}'),
        (Node, 'Node, where Node = {"name": str, "children": list[Node]}'),
    ],
)
def test_a_result_is_described_as_the_script_gets_it(kind, text):
    assert describe_tool(annotated(**{"return": kind}), "compact").endswith(f"Returns: {text}")


def test_a_tool_with_only_schemas_is_described_in_full():
    described = FunctionTool(
        name="fx-rate",
        func=lambda **_: None,
        input_model={"type": "object", "properties": {}},
        additional_properties={"return_schema": {"type": ["string", "null"], "format": "date"}},
    )
    assert describe_tool(described, "compact") == (
        '- `fx-rate`\n  Call it as `await call_tool("fx-rate", ...)`.\n'
        "  Parameters: none\n  Returns: str | None"
    )


@pytest.mark.parametrize("bad", ["JSON", "", None, 3, ["json"], {"a": "full"}, {1: "json"}, {"a": None}])
def test_a_bad_format_is_refused(bad):
    with pytest.raises((TypeError, ValueError), match="tool_description_format"):
        validate_format(bad)


def test_a_mapping_is_copied():
    given = {"search": "json"}
    kept = validate_format(given)
    given.clear()
    assert kept == {"search": "json"}


@pytest.mark.parametrize("visible", [True, False])
def test_the_model_reads_of_each_tool_and_mount_once(visible):
    mounts = [FileMount("/srv/private", "/sales", "read-write", 500)]
    instructions = build_instructions([search], mounts, "compact", tools_visible_to_model=visible)
    everything = instructions + tool_description([search], mounts, "compact")
    assert everything.count("Search the tickets.") == everything.count("/sales") == 1
    assert "at most 500 bytes" in everything
    assert "/srv/private" not in everything
    assert ("only from a script" in instructions) is not visible


def test_the_cache_follows_a_changed_description_and_lets_the_tool_go():
    described = annotated(value=int)
    describe_tool(described, "compact")
    described.description = "Changed."
    assert "Changed." in describe_tool(described, "compact")
    reference = weakref.ref(described)
    del described
    gc.collect()
    assert reference() is None
