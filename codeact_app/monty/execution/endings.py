"""What the model is told when a script ends: its last value, or what stopped it."""

import logging

from pydantic_monty import MontyComplete, MontyCrashedError, MontyError, MontyRuntimeError, MontySyntaxError

from codeact_app.monty.errors import NoWorker
from codeact_app.monty.execution.limits import LimitExceeded
from codeact_app.monty.execution.program import Program
from codeact_app.monty.fs.files import MountUnavailable
from codeact_app.monty.prompt import results
from codeact_app.monty.schema.rendering import render
from codeact_app.monty.supervision import ScriptError

logger = logging.getLogger(__package__)

TOO_LARGE_TO_SHOW = "[The last value cannot be shown: it is too large. End with a part of it.]"


def last_value(end: MontyComplete) -> str | None:
    try:
        value = end.output
    except (MontyError, RecursionError, TypeError, ValueError, OverflowError) as error:
        return f"[The last value cannot be shown: {results.shorten(str(error))}]"
    return None if value is None else render(value, results.MAX_VALUE_CHARS)


def explain(error: Exception, program: Program, line: int | None) -> ScriptError | None:
    """`line` is where the script last stopped for the host. None if it only ended early."""
    if isinstance(error, LimitExceeded):
        return ScriptError(str(error), line)
    if isinstance(error, MountUnavailable):
        return ScriptError(f"OSError: the script cannot run, because {error}. The host must fix its mounts.")
    if isinstance(error, MontyRuntimeError | MontySyntaxError):
        return program.error_of(error)
    if isinstance(error, MontyCrashedError) and error.timed_out:
        return ScriptError("TimeoutError: the script ran over its time limit")
    logger.warning("The sandbox failed.", exc_info=error)
    if isinstance(error, NoWorker):
        return ScriptError("RuntimeError: no sandbox is free at the moment.")
    return ScriptError(results.shorten(f"RuntimeError: the sandbox stopped: {error}"))
