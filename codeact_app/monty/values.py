"""Values on their way between a script and the host's tools."""

from .conversion import to_sandbox
from .invocation import invoke
from .rendering import render, to_json
from .validation import validate_arguments

__all__ = ["invoke", "render", "to_json", "to_sandbox", "validate_arguments"]
