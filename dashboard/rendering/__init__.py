"""Turns text from people, models and tools into HTML in which it stays text."""

from dashboard.rendering.characters import visible
from dashboard.rendering.code import highlight
from dashboard.rendering.diffs import diff
from dashboard.rendering.prose import markdown

__all__ = ["diff", "highlight", "markdown", "visible"]
