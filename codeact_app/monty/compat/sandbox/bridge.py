"""What every file of the library can rely on. `compat/loading.py` provides it in the sandbox."""

from typing import Any, TypeVar

F = TypeVar("F")


def host(name: str, *arguments: Any, **keywords: Any) -> Any:
    """Call one of `compat/host_functions.py`. Like a file operation, this cannot run inside a built-in."""
    raise NotImplementedError


def replaces_montys(function: F) -> F:
    """Marks what Monty has too. `rewrite/names.py` says when this one is used instead."""
    return function


def hosted(name: str) -> Any:
    """A function that has the host call Python's own function of this dotted name."""
    return lambda *arguments, **keywords: host(name, *arguments, **keywords)
