"""Policies, which allow, deny or ask about a tool's calls by their arguments."""

from typing import Any

from django.contrib.auth.models import Group

from codeact_app.access import permissions
from codeact_app.configuration import conditions, values
from codeact_app.configuration.agents import too_few_approvers
from codeact_app.configuration.section import Section, Table
from codeact_app.configuration.tools import arguments_by_function
from codeact_app.configuration.values import refuse
from codeact_app.errors import SetupError
from codeact_app.models import Agent, Policy, Tool

CAP_KEYS = ("sum", "max", "per", "by")
PERIODS = ("run", "day", "month")
MAX_CAP = 10**12  # Caps are counted in millionths, in a 64-bit column.

Then = Policy.Then


class Policies(Section):
    key = "policies"
    model = Policy
    columns = ("function", "when", "then", "required_approvals")
    other_keys = ("tool", "agent", "cap", "approvers")

    def dump(self, row: Policy) -> Table:
        return {"tool": row.tool.name} | super().dump(row)

    def dump_others(self, row: Policy) -> Table:
        return {
            "agent": row.agent and row.agent.name,
            "cap": row.cap and {key: row.cap[key] for key in CAP_KEYS if key in row.cap},
            "approvers": row.approvers and row.approvers.name,
        }

    def load_others(self, row: Policy, table: Table) -> None:
        row.tool = values.one_named("tool", Tool, table.get("tool"))
        row.agent = values.one_named("agent", Agent, table["agent"]) if "agent" in table else None
        row.when = row.when.strip()
        for key, then in (("cap", Then.ALLOW), ("approvers", Then.ASK), ("required_approvals", Then.ASK)):
            if key in table and row.then != then:
                refuse(key, f'Only a policy with then = "{then}" can have it.')
        row.cap = _cap(table["cap"]) if "cap" in table else None
        row.approvers = None
        if "approvers" in table:
            row.approvers = values.one_named("approvers", Group, table["approvers"])
        self.check_fit(row)

    def check_fit(self, row: Policy) -> None:
        """Refuses a policy that names a function or an argument that its tool does not have."""
        try:
            functions = arguments_by_function(row.tool)
        except SetupError as error:
            refuse("tool", str(error))
        if row.function:
            if row.tool.kind != Tool.Kind.MCP:
                refuse("function", "Only an MCP server has several functions to choose from.")
            if row.function not in functions:
                hint = values.suggestion(row.function, functions)
                refuse("function", f"{row.tool} has no enabled function {row.function!r}. {hint}")
            functions = {row.function: functions[row.function]}
        if row.when:
            conditions.parse(row.when)
        for function, arguments in functions.items():
            if row.when:
                conditions.check(row.when, function, arguments)
            for key in ("sum", "by"):
                if row.cap and key in row.cap:
                    conditions.require_argument(f"cap.{key}", row.cap[key], function, arguments)
            if row.cap and "sum" in row.cap and not can_be_summed(arguments[row.cap["sum"]]):
                refuse("cap.sum", f"{row.cap['sum']} is not a number.")

    def warnings(self, row: Policy) -> list[str]:
        agents = list(row.tool.agents.filter(pk=row.agent.pk) if row.agent else row.tool.agents.all())
        if not agents:
            holder = f"The agent {row.agent} does not have" if row.agent else "No agent has"
            return [f"{holder} the tool {row.tool}, so this policy does nothing yet."]
        if row.then != Then.ASK:
            return []
        return [
            f"{agent}: {warning}"
            for agent in agents
            for warning in too_few_approvers(
                max(row.required_approvals, agent.required_approvals),
                permissions.approvers_of(agent, row.approvers).count(),
                agent,
            )
        ]


def can_be_summed(schema: conditions.Schema) -> bool:
    """Some APIs take amounts as text."""
    types = conditions.types_of(schema)
    return not types or bool(types & {"integer", "number", "string"})


def _cap(given: Any) -> Table:
    cap = values.mapping("cap", given)
    for key in sorted(cap.keys() - CAP_KEYS):
        refuse(f"cap.{key}", f"There is no such key. {values.suggestion(key, CAP_KEYS)}")
    for key in ("sum", "by"):
        if not isinstance(cap.get(key, ""), str):
            refuse(f"cap.{key}", "It must be the name of one argument, in quotes.")
    most = cap.get("max")
    if not isinstance(most, int | float) or isinstance(most, bool) or not 0 < most <= MAX_CAP:
        refuse("cap.max", f"It is required: a number above 0, and at most {MAX_CAP:,}.")
    if "sum" not in cap and most != int(most):
        refuse("cap.max", "A cap that sums nothing counts calls, so it must be a whole number.")
    if cap.get("per") not in PERIODS:
        refuse("cap.per", f"It must be one of: {', '.join(PERIODS)}.")
    return cap
