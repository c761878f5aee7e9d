"""The Monty processes that check scripts. No statement of a script ever runs in them."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from pydantic_monty import (
    Monty,
    MontyCrashedError,
    MontyError,
    MontyFileHandle,
    MontyRuntimeError,
    MontySession,
    MontySyntaxError,
    MontyTypingError,
)

from codeact_app.monty.analysis.diagnostics import Diagnostic, with_hint
from codeact_app.monty.compat.translation import Translation
from codeact_app.monty.isolation import jail

COMPILE_TIMEOUT_SECS = 30
INFERENCE_TIMEOUT_SECS = 2  # A few lines can keep the type checker busy for ever.
INFERENCE_MEMORY_BYTES = 256 * 1024 * 1024
INFERENCES_PER_PROCESS = 2000  # It remembers some of what it has seen.

# Fails before anything else runs. After a `raise`, the type checker would skip the rest as unreachable.
_STOP = "[][0]\n"


class CheckWorker:
    """For one thread at a time. Each of its two processes starts when first needed."""

    def __init__(self) -> None:
        self._compiler: Monty | None = None
        self._types: MontySession | None = None  # Kept, because it is 20 times faster once warm.
        self._types_stack = ExitStack()
        self._inferences = 0

    def close(self) -> None:
        self._close_types()
        compiler, self._compiler = self._compiler, None
        if compiler is not None:
            compiler.__exit__(None, None, None)

    def syntax_fault(self, script: Translation) -> Diagnostic | None:
        """Compile the script as Monty would to run it."""
        # No statement may come before a real import from __future__.
        error = _attempt(self._compile, _STOP + script.source.replace("__future__", "__futura__"))
        if not isinstance(error, MontySyntaxError | MontyRuntimeError):
            return Diagnostic(1, 1, "The script is too complex to compile. Split it into smaller ones.")
        if isinstance(error.exception(), IndexError):
            return None
        frames = error.traceback()
        line, column = (max(frames[-1].line - 1, 1), frames[-1].column) if frames else (1, 1)
        return Diagnostic(
            script.line_at(line, column),
            1 if script.starts else column,
            with_hint(error.display("type-msg")[:500]),
        )

    def error_of(self, probe: str) -> str:
        """Run code of the check's own. Gives its error's text, which is empty if it has none."""
        error = _attempt(partial(self._compile, file=MontyFileHandle("/probe", "r")), f"{probe}\nNone")
        return error.display("type-msg") if isinstance(error, MontyRuntimeError | MontySyntaxError) else ""

    def type_findings(self, source: str) -> list[dict[str, Any]]:
        """Everything that the type checker says, or nothing if it gives up."""
        error = _attempt(self._check_types, _STOP + source)
        return json.loads(error.display()) if isinstance(error, MontyTypingError) else []

    def _compile(self, source: str, **inputs: Any) -> None:
        if self._compiler is None:
            self._compiler = _one_process(COMPILE_TIMEOUT_SECS).__enter__()
        # A kept session would gather every script's names, up to Monty's limit on them.
        with self._compiler.checkout() as session:
            session.feed_run(source, inputs=inputs, print_callback=lambda *_: None)

    def _check_types(self, source: str) -> None:
        if self._inferences >= INFERENCES_PER_PROCESS:
            self._close_types()
        if self._types is None:
            enter = self._types_stack.enter_context
            pool = enter(_one_process(INFERENCE_TIMEOUT_SECS))
            self._types = enter(
                pool.checkout(
                    type_check=True, type_check_format="json", limits={"max_memory": INFERENCE_MEMORY_BYTES}
                )
            )
        self._inferences += 1
        try:
            self._types.feed_run(source)
        except MontyTypingError:
            raise
        except MontyError as error:
            if not isinstance(error.exception(), IndexError):  # The session may be lost.
                self._close_types()
            raise

    def _close_types(self) -> None:
        self._types, self._inferences = None, 0
        self._types_stack.close()


def _one_process(timeout: float) -> Monty:
    return Monty(binary_path=jail.monty_binary(), max_processes=1, request_timeout=timeout)


def _attempt(feed: Callable[[str], None], source: str, *, retry: bool = True) -> MontyError | None:
    try:
        feed(source)
    except MontyError as error:
        died = isinstance(error, MontyCrashedError) and not error.timed_out  # Perhaps while it was idle.
        return _attempt(feed, source, retry=False) if died and retry else error
    return None
