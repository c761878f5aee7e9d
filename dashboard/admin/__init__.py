"""The admin panel. Its pages change nothing themselves: each calls an action."""

from dashboard.admin import (  # noqa: F401
    agents,
    audit,
    connections,
    credentials,
    mounts,
    people,
    policies,
    receivers,
    rules,
    tokens,
    tools,
    toolsets,
)
from dashboard.admin.panel import site

__all__ = ["site"]
