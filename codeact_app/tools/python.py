"""Python functions, from the modules that the server's settings list. Nothing else is ever imported."""

import importlib
import inspect
import logging
from collections.abc import Callable
from typing import Any

from agent_framework import FunctionTool
from django.conf import settings
from pydantic import Field

from codeact_app.tools.kind import BadSetting, Kind, Spec, Strict

logger = logging.getLogger(__name__)

ALWAYS_ALLOWED = ("codeact_app.builtin_tools", "codeact_app.examples.tools")


class Config(Strict):
    function: str = Field(
        title="Function", description="module:function, from a module listed in CODEACT_TOOL_MODULES."
    )


def available() -> list[str]:
    """Every function that may be registered, as "module:function"."""
    found = []
    for module in _allowed_modules():
        try:
            found += [f"{module}:{name}" for name in _public_functions(module)]
        except BadSetting as error:
            logger.warning("%s", error)
    return found


def _allowed_modules() -> list[str]:
    return list(dict.fromkeys([*settings.CODEACT_TOOL_MODULES, *ALWAYS_ALLOWED]))


def _public_functions(module_name: str) -> dict[str, Callable[..., Any]]:
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        message = f"The module {module_name} cannot be imported: {type(error).__name__}: {error}"
        raise BadSetting("function", message) from error
    exported = getattr(module, "__all__", None)

    def offered(name: str, value: Any) -> bool:
        if not (isinstance(value, FunctionTool) or inspect.isroutine(value)) or name.startswith("_"):
            return False
        if exported is not None:
            return name in exported
        # `from shutil import rmtree` at the top of a module does not make that a tool.
        return isinstance(value, FunctionTool) or f"{value.__module__}.".startswith(f"{module_name}.")

    return {name: value for name, value in sorted(vars(module).items()) if offered(name, value)}


def _load(config: Config) -> FunctionTool:
    module, _, name = config.function.partition(":")
    if not name:
        raise BadSetting("function", f"Write {config.function!r} as module:function.")
    if module not in _allowed_modules():
        raise BadSetting("function", f"The module {module!r} is not listed in CODEACT_TOOL_MODULES.")
    functions = _public_functions(module)
    if name not in functions:
        known = ", ".join(functions) or "none"
        raise BadSetting("function", f"{module} has no public function {name!r}. It has: {known}.")
    function = functions[name]
    try:
        if not isinstance(function, FunctionTool):
            function = FunctionTool(name=name, description=inspect.getdoc(function) or "", func=function)
        function.parameters()
    except Exception as error:
        message = f"The parameters of {config.function} cannot be described to a model: {error}"
        raise BadSetting("function", message) from error
    return function


def _functions(spec: Spec, config: Config) -> dict[str, FunctionTool]:
    return {spec.name: _load(config)}


KIND = Kind(
    Config,
    check=_load,
    functions=_functions,
    may_change_things=lambda config: True,
    explains_itself=lambda config: False,
)
