"""Speeds up a loop of tool calls, and a large table. Monty's own ways to hand those over are slow."""

import ast
import builtins

from codeact_app.monty.compat.language import MODULES
from codeact_app.monty.compat.library import NAMESPACE
from codeact_app.monty.compat.rewrite.plan import Plan
from codeact_app.monty.compat.rewrite.traits import Traits

# A call that directly follows this text may be answered with its value.
TAKES_VALUE = f"{NAMESPACE}.awaiting.is_value("
# A call that directly follows this text may be answered with a table as columns.
TAKES_COLUMNS = f"{NAMESPACE}.tables.unpacked(await "
_TABLE_TOOLS = ("read_table", "query_tables")  # Wrapping every call would slow all other scripts.
_TAKE = f"{NAMESPACE}.awaiting.take()"


def plan_awaits(plan: Plan, traits: Traits) -> None:
    """The whole script stands still until a loop's call is answered, so it must have no other task."""
    script = plan.script
    may_start_tasks = "asyncio" in traits.imports or script.mentions("asyncio") or traits.imports - MODULES
    for node in script.all(ast.Await):
        place = script.place[node]
        match node.value:
            case ast.Call(ast.Name(name)) if name in _TABLE_TOOLS and name not in script.bound:
                plan.wrap(node, "tables.unpacked")
            # A function is left as it is, since a later script may run it in a task.
            case ast.Call(ast.Name(name)) if place.loop and not place.function and not may_start_tasks:
                if name not in script.bound and not hasattr(builtins, name):
                    plan.replace(node, f"{_TAKE} if {TAKES_VALUE}CALL) else await {_TAKE}", CALL=node.value)
