import asyncio
import gc
import sys
import weakref

import pytest

from codeact_app import tools
from codeact_app.errors import SetupError
from codeact_app.monty import ToolError
from codeact_app.monty.execution.transfers import Transfers
from tests.monty.isolation import chores
from tests.tools import sample_tools
from tests.tools.rows import call, faults, refusal, row, script

MODULE = sample_tools.__name__


@pytest.fixture(autouse=True)
def listed(settings):
    settings.CODEACT_TOOL_MODULES = [MODULE]


def python(function, **keys):
    return row("python", function=f"{MODULE}:{function}", **keys)


async def test_a_script_calls_a_function_by_the_name_of_its_row():
    code = 'print(await price_it(order={"day": "2026-03-01", "units": 4}))'
    assert await script(code, python("quote", name="price-it")) == "{'year': 2026, 'price': 10.0}"


async def test_a_function_gets_the_invocation_context():
    assert await script("print(await it())", python("who")) in ("it", "who")


def test_only_a_modules_own_public_functions_are_offered():
    offered = [name for name in tools.python.available() if name.startswith(MODULE)]
    assert offered == [f"{MODULE}:{name}" for name in ("pay", "quote", "repeat", "wait", "who")]


@pytest.mark.parametrize("name", ["rmtree", "_hidden", "Order", "asyncio.run", "missing"])
def test_anything_else_in_the_module_is_refused(name):
    assert "no public function" in faults(python(name))["function"]


def test_a_module_that_is_not_listed_is_never_imported():
    with pytest.raises(SetupError, match="CODEACT_TOOL_MODULES"):
        tools.build(row("python", function="tabnanny:check"))
    assert "tabnanny" not in sys.modules


def test_the_rows_description_replaces_the_docstring():
    assert tools.build(python("quote"))[0].description == "Price an order."
    assert tools.build(python("quote", description="Ours."))[0].description == "Ours."


async def test_a_function_tool_keeps_asking_and_counting_across_rows():
    first, second = (python("pay", name=name, approval_mode="never_require") for name in "ab")
    assert tools.build(first)[0].approval_mode == "always_require"
    assert [await call(first, "a", amount=1), await call(second, "b", amount=2)] == [1, 2]
    assert "invocation limit" in await refusal(first, "a", amount=3)


async def test_a_call_that_times_out_says_that_it_may_have_had_its_effect():
    told = await script("await it(seconds=60)", python("wait", timeout_seconds=0.05))
    assert "timed out after 0.05 s" in told and "may still have happened" in told


async def test_a_large_results_wait_for_its_turn_does_not_count_against_the_timeout(settings):
    settings.CODEACT_TOOL_MODULES = [chores.__name__]
    tool = row("python", function=f"{chores.__name__}:long_text", timeout_seconds=3, max_result_bytes=10**7)
    other = Transfers(lambda: True, lambda waiting: None)
    await other.take_turn()
    asyncio.get_running_loop().call_later(5, other.close)
    assert await script("len(await it(size=5_000_000))", tool) == "5000000"


async def test_a_tools_own_timeout_error_is_not_taken_for_ours():
    assert await refusal(python("wait"), seconds=0) == "TimeoutError: the tool's own"


async def test_a_result_over_the_cap_is_refused_and_never_cut():
    tool = python("repeat", max_result_bytes=1000)
    assert len(await call(tool, text="é" * 40, times=10)) == 10
    assert "limit of 1,000 bytes" in await refusal(tool, text="é" * 60, times=10)


def test_an_unchanged_row_is_built_once():
    assert tools.build(python("quote")) == tools.build(python("quote"))
    assert tools.build(python("quote")) != tools.build(python("quote", timeout_seconds=5))


async def test_a_failed_call_lets_go_of_its_arguments_without_a_garbage_collection():
    class Seconds(float):
        pass

    (function,) = tools.build(python("wait", timeout_seconds=0.01))
    seconds = Seconds(60)
    freed = weakref.finalize(seconds, lambda: None)
    gc.disable()
    try:
        call_task = asyncio.create_task(function.invoke(arguments={"seconds": seconds}))
        await asyncio.wait([call_task])
        assert isinstance(call_task.exception(), ToolError)
        del seconds, call_task
        await asyncio.sleep(0)
        assert not freed.alive
    finally:
        gc.enable()
