"""A script as Monty runs it, and the way back from Monty's places and errors to the script as written."""

import asyncio
from typing import Any

from pydantic_monty import AsyncMontySession, MontyRuntimeError, MontySyntaxError, SourceRange

from codeact_app.monty.compat import language, loading, translation
from codeact_app.monty.compat.rewrite.plan import Unsupported
from codeact_app.monty.compat.translation import Translation
from codeact_app.monty.prompt import results
from codeact_app.monty.source import syntax
from codeact_app.monty.source.script import Script
from codeact_app.monty.supervision import ScriptError

_SCRIPT_FILE = "<python-input-"  # Unlike the library, `eval` strings and modules from a mount.
_READ_ON_THE_LOOP = 300  # Characters. A longer script is read in a thread.


class Refused(Exception):
    def __init__(self, error: ScriptError) -> None:
        self.error = error


class Program:
    def __init__(self, translated: Translation) -> None:
        self._translated = translated
        self.source = translated.source

    @classmethod
    async def of(cls, code: str) -> "Program":
        """Raises `Refused` for a script that could not give Python's result."""
        found = translation.recent(code)
        if found is None:
            found = (
                _translate(code)
                if len(code) < _READ_ON_THE_LOOP
                else await asyncio.to_thread(_translate, code)
            )
        return cls(found)

    def save(self) -> Any:
        saved = self._translated
        return (saved.source, list(saved.starts), list(saved.lines)) if saved.starts else None

    @classmethod
    def restored(cls, code: str, saved: Any) -> "Program":
        return cls(Translation(*saved) if saved else Translation(code))

    async def prepare(self, session: AsyncMontySession) -> None:
        """What a script needs beforehand has a feed of its own, so that its lines keep their numbers."""
        files = self._translated.library_files
        code, inputs = loading.feed_for(files) if files else ("", {})
        if "asyncio" in self.source:
            code += "\nimport asyncio"
        if code:
            await session.feed_run(code, inputs=inputs)

    def line_at(self, position: SourceRange) -> int | None:
        is_own = position.filename.startswith(_SCRIPT_FILE)
        return self._translated.line_at_byte(position.start) if is_own else None

    def error_of(self, raised: MontyRuntimeError | MontySyntaxError) -> ScriptError | None:
        """None if the script only called `sys.exit` to end early."""
        message = results.shorten(loading.as_raised(raised.display("type-msg")))
        if message.removesuffix(": ") in ("SystemExit", "SystemExit: 0"):
            return None
        frames = [frame for frame in raised.traceback() if frame.filename.startswith(_SCRIPT_FILE)]
        line = self._translated.line_at(frames[-1].line, frames[-1].column) if frames else None
        hint = language.hint_for(message)
        return ScriptError(f"{message}\n{hint}" if hint else message, line)


def _translate(code: str) -> Translation:
    if problem := syntax.size_problem(code):
        raise Refused(ScriptError(problem))
    try:
        return translation.translate(Script(code))
    except SyntaxError:  # Monty says what is wrong with it.
        return Translation(code)
    except Unsupported as unsupported:
        raise Refused(ScriptError(str(unsupported), unsupported.line)) from None
