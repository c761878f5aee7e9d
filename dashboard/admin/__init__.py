"""The admin panel. Its pages change nothing themselves: each calls an action."""

from dashboard.admin import agents, audit, connections, mounts, people, receivers, rules, tokens, tools  # noqa: F401
from dashboard.admin.panel import site

__all__ = ["site"]
