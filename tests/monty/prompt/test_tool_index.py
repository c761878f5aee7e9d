import pytest
from agent_framework import FunctionTool

from codeact_app.monty import MontyCodeActProvider, MontyExecuteCodeTool
from tests.support.many_tools import many_tools


def refund_order(order_id: int, amount: float) -> list[str]:
    """Gives a customer's money back. 退款給顧客。"""


def execute_code_with(count):
    return MontyCodeActProvider(tools=[*many_tools(count), refund_order]).tool


def test_a_few_tools_are_described_in_full_with_no_look_up():
    tool = execute_code_with(5)
    assert "`order_id` (integer, required)" in tool.description and tool.companions() == []


@pytest.mark.parametrize(
    ("count", "shown"),
    [
        (60, "- `refund_order`: Gives a customer's money back.\n"),
        (200, ", refund_order"),
        (2000, "refund (1)"),
    ],
)
def test_the_index_says_as_much_as_fits(count, shown, monkeypatch):
    monkeypatch.setattr("codeact_app.monty.prompt.tool_index._DESCRIPTION_BYTES", 10_000)
    tool = execute_code_with(count)
    told = tool.description + tool.build_instructions(tools_visible_to_model=False)
    assert shown in told and "order_id" not in told and len(told.encode()) < 15_000


@pytest.mark.parametrize("query", ["refund_order", "`refund_order`.", "give money back", "Refunds", "退款"])
async def test_a_look_up_gives_parameters_and_the_return_type(query):
    [find_tools] = execute_code_with(200).companions()
    [answer] = await find_tools.invoke(arguments={"query": query})
    assert answer.text.startswith("- `refund_order`") and "`amount` (number, required)" in answer.text
    assert "Returns: list[str]" in answer.text and find_tools.approval_mode == "never_require"


def test_a_look_up_is_short_however_much_matches_and_says_when_nothing_does():
    tool = execute_code_with(2000)
    answer = tool.find_tools("record")
    assert "1,995 more match" in answer and len(answer) < 5000
    assert tool.find_tools("zebra").startswith("No tool matches")


def test_the_tool_alone_describes_everything_since_nothing_offers_its_look_up():
    tool = MontyExecuteCodeTool(tools=[*many_tools(200), FunctionTool(name="last", func=refund_order)])
    assert "order_id" in tool.description
