"""What a new admin has still to do, to get from the example to their own model and tool."""

from typing import Any

from django import template
from django.urls import reverse

from codeact_app.models import Connection, Run, Tool

register = template.Library()

# An installation with this many runs is in use as it is.
_SETTLED_AFTER_RUNS = 30


@register.inclusion_tag("admin/first_steps.html")
def first_steps() -> dict[str, Any]:
    if (runs := Run.objects.all()[:_SETTLED_AFTER_RUNS].count()) == _SETTLED_AFTER_RUNS:
        return {}
    models = list(Connection.objects.exclude(kind=Connection.Kind.OFFLINE).prefetch_related("agents"))
    tools = [
        tool
        for tool in Tool.objects.prefetch_related("agents")
        if not tool.config.get("function", "").startswith("codeact_app.")
    ]
    steps = [
        ("Try an example", "Start one, and approve it.", runs > 0, reverse("home") + "#examples"),
        ("Connect your model", *_step("connection", models, "You need its address, and a key or sign-in.")),
        ("Add your first tool", *_step("tool", tools, "A web API, a database, an MCP server or a function.")),
    ]
    return {} if all(done for _, _, done, _ in steps) else {"steps": steps}


def _step(model: str, rows: list[Any], about: str) -> tuple[str, bool, str]:
    if not rows:
        return about, False, reverse(f"admin:codeact_app_{model}_add")
    done = any(row.agents.all() for row in rows)
    return (
        f"Now give {rows[0]} to an agent.",
        done,
        reverse(f"admin:codeact_app_{model}_change", args=[rows[0].pk]),
    )
