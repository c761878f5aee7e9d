import pytest
from django.contrib.auth.models import Group

from codeact_app.actions import configuration
from codeact_app.configuration import files
from codeact_app.errors import Conflict, Invalid
from codeact_app.models import Agent, AuditEntry, Policy, Tool
from tests.dashboard.admin.helpers import apply

SHOP = """
[groups.finance]
[connections.scripted]
kind = "offline"
[tools.refund]
kind = "http"
method = "POST"
url = "http://127.0.0.1:9/refunds"
secret_headers = ["Authorization"]
parameters = [
    { name = "customer" },
    { name = "amount", type = "number" },
    { name = "urgent", type = "boolean", required = false },
    { name = "currency", required = false, json_schema = '{"enum": ["EUR", "USD"]}' },
    { name = "order", required = false, json_schema = '{"properties": {"lines": {"type": "array"}}}' },
]
[tools.stock]
kind = "mcp"
url = "http://127.0.0.1:9/mcp"
tools = [{ name = "move", input_schema = '{"properties": {"count": {}}}' }, { name = "reset" }]
[agents.support]
connection = "scripted"
tools = ["refund"]
"""
ALLOW, ASK, DENY = (f'[policies.p]\ntool = "refund"\nthen = "{then}"\n' for then in ("allow", "ask", "deny"))
STOCK = '[policies.p]\ntool = "stock"\nthen = "deny"\nwhen = "count > 5"\n'


@pytest.fixture(autouse=True)
def shop(installation):
    apply(SHOP)


@pytest.mark.parametrize(
    "when",
    [
        "0 < amount <= 49.99 and not urgent",
        "currency in ('EUR', 'USD') or currency is None",
        "customer.lower().endswith('@example.com')",
        "sum(line['price'] for line in order['lines']) > Decimal('10')",
    ],
)
def test_a_condition_is_checked_without_the_tools_secrets(when):
    assert apply(f'{DENY}when = "{when}"')[0].row.when == when


@pytest.mark.parametrize(
    ("table", "fault"),
    [
        (ALLOW + 'when = "amout < 50"', "when = .*no argument 'amout'. Did you mean 'amount'"),
        (ALLOW + 'when = "max < 50"', "no argument 'max'"),
        (ALLOW + 'when = "amount = 50"', "one Python expression"),
        (ALLOW + f'when = "{"-" * 1990}1"', "one Python expression|nested too deeply"),
        (ALLOW + 'when = "open(customer)"', "cannot call open"),
        (ALLOW + 'when = "await refund()"', "only look at the arguments"),
        (DENY + "when = 'amount == \"50\"'", "cannot be compared with '50'"),
        (DENY + 'when = "customer in [7, 8]"', "cannot be compared with 7"),
        (DENY + "when = 'currency == \"eur\"'", "is never 'eur'"),
        (DENY + "when = 'order[\"line\"]'", "no key 'line'"),
        (DENY + 'when = "order.lines"', r'Write order\["lines"\]'),
        (ALLOW + 'cap = { sum = "amout", max = 1, per = "day" }', "cap.sum: .*Did you mean 'amount'"),
        (ALLOW + 'cap = { sum = "urgent", max = 1, per = "day" }', "not a number"),
        (ALLOW + 'cap = { by = "client", max = 1, per = "day" }', "cap.by: .*no argument 'client'"),
        (ALLOW + 'cap = { summ = "amount", max = 1, per = "day" }', "Did you mean 'sum'"),
        (ALLOW + 'cap = { max = 1, per = "week" }', "one of: run, day, month"),
        (ALLOW + 'cap = { max = -1, per = "day" }', "above 0"),
        (ALLOW + 'cap = { max = 1.5, per = "day" }', "whole number"),
        (ALLOW + "cap = {}", "cap.max: It is required"),
        (ASK + 'cap = { max = 1, per = "day" }', 'then = "allow"'),
        (ALLOW + 'approvers = "finance"', 'then = "ask"'),
        (DENY + "required_approvals = 2", 'then = "ask"'),
        (ASK + 'approvers = "finanse"', "Did you mean 'finance'"),
        (ALLOW + 'agent = ""', "name of one agent"),
        (ALLOW + 'function = "refund"', "Only an MCP server"),
        ('[policies.p]\ntool = "refund"', "then: It is required"),
        (STOCK, "stock_reset has no argument 'count'"),
        (STOCK + 'function = "move"', "no enabled function 'move'"),
    ],
)
def test_a_slip_in_a_policy_is_refused(table, fault):
    with pytest.raises(Invalid, match=fault):
        apply(table)


def test_a_tool_is_not_changed_from_under_its_policy():
    apply(DENY + 'when = "amount > 500"')
    renamed = SHOP.replace('"amount"', '"total"')
    with pytest.raises(Invalid, match=r"policies\.p\.when.*no argument 'amount'"):
        apply(renamed)
    (entry,) = (one for one in files.parse(renamed.encode()) if one.name == "refund")
    with pytest.raises(Invalid, match="The policy p could not use this"):
        configuration.save(None, entry)
    apply(renamed + DENY + 'when = "total > 500"')


def test_an_mcp_server_is_not_renamed_from_under_a_policy_on_one_of_its_functions():
    apply(STOCK + 'function = "stock_move"')
    (entry,) = (one for one in files.parse(SHOP.encode()) if one.name == "stock")
    entry.pk, entry.name = Tool.objects.get(name="stock").pk, "store"
    with pytest.raises(Invalid, match="The policy p could not use this"):
        configuration.save(None, entry)


@pytest.mark.parametrize(("model", "name"), [(Agent, "support"), (Tool, "refund")])
def test_a_policy_goes_with_its_agent_or_tool_and_that_is_logged(model, name):
    apply(ALLOW + 'agent = "support"')
    configuration.delete(None, model.objects.get(name=name))
    assert not Policy.objects.exists()
    assert AuditEntry.objects.get(kind="policy", action="deleted").before["agent"] == "support"


def test_a_group_that_a_policy_asks_stays():
    apply(ASK + 'approvers = "finance"')
    with pytest.raises(Conflict, match="the policy p"):
        configuration.delete(None, Group.objects.get())


def test_a_policy_that_nobody_can_satisfy_or_that_does_nothing_is_warned_of(admin, operator):
    operator.groups.set(Group.objects.all())
    assert apply(ASK + 'approvers = "finance"')[0].warnings == []
    assert "but 1 can decide" in apply(ASK + 'approvers = "finance"\nrequired_approvals = 2')[0].warnings[0]
    assert "No agent has the tool stock" in apply(STOCK + 'function = "stock_move"')[0].warnings[0]
