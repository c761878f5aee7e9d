"""Speeds up a loop of tool calls. Monty's own way to hand over an awaited value costs more than the call."""

import ast
import builtins

from codeact_app.monty.compat.language import MODULES
from codeact_app.monty.compat.library import NAMESPACE
from codeact_app.monty.compat.rewrite.plan import Plan
from codeact_app.monty.compat.rewrite.traits import Traits

# A call that directly follows this text may be answered with its value.
TAKES_VALUE = f"{NAMESPACE}.awaiting.is_value("
_TAKE = f"{NAMESPACE}.awaiting.take()"


def plan_awaits(plan: Plan, traits: Traits) -> None:
    """The whole script stands still until such a call is answered, so it must have no other task."""
    script = plan.script
    may_start_tasks = "asyncio" in traits.imports or script.mentions("asyncio") or traits.imports - MODULES
    for node in () if may_start_tasks else script.all(ast.Await):
        place = script.place[node]
        match node.value:
            # A function is left as it is, since a later script may run it in a task.
            case ast.Call(ast.Name(name)) if place.loop and not place.function:
                if name not in script.bound and not hasattr(builtins, name):
                    plan.replace(node, f"{_TAKE} if {TAKES_VALUE}CALL) else await {_TAKE}", CALL=node.value)
