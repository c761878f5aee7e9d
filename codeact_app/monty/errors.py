"""The library's exceptions."""

from typing import Literal

CallOutcome = Literal["done", "failed", "unknown"]  # It happened, it certainly did not, or it may have.
MAY_HAVE_HAPPENED = "Its effect may still have happened: check before calling it again."


class CodeActError(Exception):
    """The root of every exception that this library defines."""


class ToolError(CodeActError):
    """Raised by a host tool that did nothing. The script gets this text, unlike any other error's."""

    outcome: CallOutcome = "failed"


class UnknownOutcome(ToolError):
    """Raised by a host tool whose effect may have happened, as after a timeout."""

    outcome = "unknown"


class UnusableResult(ToolError):
    """Raised by a host tool whose effect happened, but whose result is too large or cannot be read."""

    outcome = "done"


class UnsafeFile(CodeActError, OSError):
    """The path is not a real regular file at every level, or it changed while it was being opened."""


class UnreadablePause(CodeActError):
    """A paused script cannot be loaded. Nothing more of it has run."""


class NoWorker(CodeActError):
    """No sandbox process could be had."""


def tool_error(outcome: CallOutcome, message: str) -> ToolError:
    return {"failed": ToolError, "unknown": UnknownOutcome, "done": UnusableResult}[outcome](message)
