"""A tool row -> the functions that a script can call.

To add a kind: write a module with a `KIND`, list it in `registry.KINDS`, and add a `Tool.Kind` choice.
"""

from codeact_app.tools import mcp, openapi, python
from codeact_app.tools.registry import KINDS, build, try_call, validate

__all__ = ["KINDS", "build", "mcp", "openapi", "python", "try_call", "validate"]
