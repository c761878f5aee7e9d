"""Rendering whose cost a model or a file chooses is done in a helper process, under limits."""

from collections.abc import Callable
from typing import Any

from codeact_app.monty.isolation import helpers

CPU_SECS = 5
MAX_HTML_CHARS = 8_000_000


def html_from_helper(render: Callable[..., str], *arguments: Any, most: int = MAX_HTML_CHARS) -> str | None:
    """None if that takes too long or gives too much. Raises `HelpersBusy`."""
    try:
        return helpers.call(_capped, render, arguments, most, seconds=CPU_SECS)
    except helpers.PastLimit:
        return None


def _capped(render: Callable[..., str], arguments: tuple[Any, ...], most: int) -> str | None:
    html = render(*arguments)
    return str.__str__(html) if len(html) <= most else None  # Plain text, even for a SafeString.
