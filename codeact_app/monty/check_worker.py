"""A Monty session that is kept for checking: its type checker is 20 times faster once warm."""

import json
from contextlib import ExitStack
from typing import Any

from pydantic_monty import (
    Monty,
    MontyCrashedError,
    MontyRuntimeError,
    MontySession,
    MontySyntaxError,
    MontyTypingError,
)

from .diagnostics import Diagnostic, with_hint

# A worker remembers the names and source that it has seen, so it is replaced after this much of either.
MAX_FEEDS = 4000
MAX_CHARACTERS = 3_000_000
TIMEOUT_SECONDS = 10

# Fails before anything else runs. After a plain `raise`, the type checker would skip the rest as unreachable.
_STOP = "[][0]\n"


class CheckWorker:
    """For one thread at a time."""

    def __init__(self) -> None:
        self._stack = ExitStack()
        self._session: MontySession | None = None
        self._feeds = self._characters = 0

    def close(self) -> None:
        self._session = None
        self._feeds = self._characters = 0
        self._stack.close()

    def syntax_fault(self, code: str) -> Diagnostic | None:
        """Compile the script as Monty would to run it."""
        try:
            # No statement may come before a real import from __future__.
            self._feed(_STOP + code.replace("__future__", "__futura__"), check_types=False)
        except (MontySyntaxError, MontyRuntimeError) as error:
            if isinstance(error.exception(), IndexError):
                return None
            frames = error.traceback()
            line, column = (max(frames[-1].line - 1, 1), frames[-1].column) if frames else (1, 1)
            return Diagnostic(line, column, with_hint(error.display("type-msg")[:500]))
        except MontyCrashedError:
            return Diagnostic(1, 1, "The script is too complex to compile. Split it into smaller ones.")
        return None

    def type_findings(self, source: str) -> list[dict[str, Any]]:
        """Everything that the type checker says, or nothing if it gives up."""
        try:
            self._feed(_STOP + source, check_types=True)
        except MontyTypingError as error:
            return json.loads(error.display())
        except (MontySyntaxError, MontyRuntimeError, MontyCrashedError):
            pass
        return []

    def lacks(self, module: str, member: str) -> bool:
        try:
            self._feed(f"from {module} import {member} as _member_\n[][0]", check_types=False)
        except MontyRuntimeError as error:
            return isinstance(error.exception(), ImportError)
        return False

    def _feed(self, source: str, *, check_types: bool) -> None:
        if self._feeds >= MAX_FEEDS or self._characters >= MAX_CHARACTERS:
            self.close()
        was_running = self._session is not None
        if self._session is None:
            pool = self._stack.enter_context(Monty(max_processes=1, request_timeout=TIMEOUT_SECONDS))
            self._session = self._stack.enter_context(
                pool.checkout(type_check=True, type_check_format="json")
            )
        self._feeds += 1
        self._characters += len(source)
        try:
            self._session.feed_run(source, skip_type_check=not check_types)
        except MontyCrashedError as error:
            self.close()
            if error.timed_out or not was_running:
                raise
            self._feed(source, check_types=check_types)  # The worker may have died while it was idle.
