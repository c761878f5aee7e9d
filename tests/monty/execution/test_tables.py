"""A large table crosses into the sandbox as columns. A script must not be able to tell."""

from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID

import pytest

from codeact_app.monty import MontyExecuteCodeTool
from codeact_app.monty.execution import tables
from codeact_app.monty.execution.call_values import result_for_script
from codeact_app.monty.schema import sizes
from codeact_app.monty.schema.conversion import to_sandbox

COUNT = tables.MIN_ROWS
ALIKE = [1, True, 1.0, Decimal("1.0"), Decimal("1.00"), None, "1", 1 << 70, timedelta(1)]
MIXED = [
    {
        "}{ é'": ALIKE[n % len(ALIKE)],
        "day": [date(2026, 1, 5), None, "soon"][n % 3],
        "at": datetime(2026, 1, 5, tzinfo=UTC if n % 2 else None),
        "name": f"名 {n}",
        "number": n,
    }
    for n in range(COUNT)
]
OF_ONE_KIND = {
    '\0\n\\"{x}': ["", None, '"\\\0\u2028😀', "null", "1"],
    "number": [0.1 + 0.2, -0.0, 1e22, 5e-324, float("inf"), float("nan"), 2.0, 2, -(1 << 70), True],
    "amount": [Decimal(text) for text in ("1.0", "1.00", "-0", "0", "1E+3", "1E-30", "9" * 40)] + [None],
    "at": [
        datetime(2026, 1, 5),
        datetime(1, 1, 1, 0, 0, 0, 500),
        datetime(2026, 1, 5, 1, 2, 3, 500_000),
        None,
    ],
    "zoned": [datetime(2026, 1, 5, tzinfo=timezone(timedelta(hours=8), "Taipei"))],
    "span": [timedelta(1), None],
    "nothing": [None],
    "day": [date(2026, 1, 5), None, date.min, date.max],
}
PLAIN = {
    "mixed": MIXED,
    "one column": [{"a": "x"} for _ in range(COUNT)],
    "plain once converted": [{"a": UUID(int=1)}] * COUNT,
    "wide": [{f"c{c}": c for c in range(300)}] * COUNT,
    "one kind in each column": [
        {name: cells[n % len(cells)] for name, cells in OF_ONE_KIND.items()} for n in range(COUNT)
    ],
}
OTHERS = {
    "no columns": [{}] * COUNT,
    "another order": [*[{"a": 1, "b": 2}] * COUNT, {"b": 3, "a": 4}],
    "ragged": [{"a": 1, "b": 2}, {"a": 1}, {"b": 2}] * COUNT,
    "keys that are alike": [{1: "a"}, {True: "a"}] * COUNT,
    "nested": [{"a": [1]}] * COUNT,
    "lists": [[1]] * COUNT,
}
ROWS = PLAIN | OTHERS


async def read_table(kind: str) -> object:
    if kind == "surrogate":
        return {"rows": [{"a": "\ud800"}] * COUNT}
    return {"notes": ["first"], "rows": ROWS[kind], "last": (1, 2)}


@pytest.fixture
def tool():
    return MontyExecuteCodeTool(tools=[read_table], keep_variables=True)


@pytest.mark.parametrize("kind", ROWS)
async def test_a_script_gets_the_same_either_way(tool, kind, monkeypatch):
    sent, pack = [], tables.packed
    monkeypatch.setattr(tables, "packed", lambda value: sent.append(pack(value)) or sent[-1])
    outcome = await tool.execute(
        f"quick = await read_table(kind={kind!r})\n"
        f"usual = await call_tool('read_table', kind={kind!r})\n"
        "[repr(quick) == repr(usual), quick['rows'][0] is quick['rows'][3]]"
    )
    assert outcome.error is None
    assert outcome.value.startswith("[true, false" if kind in PLAIN else "[true")
    assert [type(each) for each in sent] == [tuple if kind in PLAIN else dict]


@pytest.mark.parametrize(
    "code",
    [
        "[len((await read_table(kind='mixed'))['rows']) for _ in range(2)][1]",
        "async def load():\n    return await read_table(kind='mixed')\nlen((await load())['rows'])",
        "import asyncio\nasync def load():\n    return await read_table(kind='mixed')\n"
        "len((await asyncio.gather(load(), load(), read_table(kind='mixed')))[1]['rows'])",
        "zip = len = None\nfor n, _ in enumerate((await read_table(kind='mixed'))['rows'], 1):\n    pass\nn",
    ],
)
async def test_wherever_the_call_stands(tool, code):
    outcome = await tool.execute(code)
    assert (outcome.error, outcome.value) == (None, str(COUNT))


async def test_a_cell_that_monty_cannot_take_fails_alike(tool):
    quick = await tool.execute("await read_table(kind='surrogate')")
    usual = await tool.execute("await call_tool('read_table', kind='surrogate')")
    assert quick.error and quick.error == usual.error


@pytest.mark.parametrize("kind", ROWS)
async def test_it_is_converted_and_measured_as_any_result(kind):
    result = await read_table(kind)
    value, size = await result_for_script(result)
    assert repr(value) == repr(to_sandbox(result))
    assert size == sizes.size_of([value], sizes.MAX_BYTES)
    assert value["rows"][0] is not result["rows"][0]
