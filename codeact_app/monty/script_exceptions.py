"""Errors in the form in which Monty raises them inside a script."""

from typing import Any, get_args

from pydantic_monty import ExcType, ExternalSettledResult

from codeact_app.monty.supervision import Refuse

_KNOWN = frozenset(get_args(ExcType))


def failure(kind: type[BaseException], message: str) -> ExternalSettledResult:
    """Plain data, so that it can wait in a paused script's state."""
    name: Any = next(base.__name__ for base in kind.__mro__ if base.__name__ in _KNOWN)
    return {"exc_type": name, "message": message.encode(errors="replace").decode()}


def refusal(verdict: Refuse) -> ExternalSettledResult:
    return failure(verdict.error, verdict.reason)


def error_text(answer: Any) -> str | None:
    return f"{answer['exc_type']}: {answer['message']}" if "exc_type" in answer else None
