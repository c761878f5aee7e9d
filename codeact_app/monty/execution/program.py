"""A script as Monty runs it, and the way back from Monty's places and errors to the script as written."""

import asyncio
import zlib
from collections.abc import Callable
from typing import Any, TypeVar

from pydantic_monty import AsyncMontySession, MontyError, MontyRuntimeError, MontySyntaxError, SourceRange

from codeact_app.monty.compat import language, loading, translation
from codeact_app.monty.compat.rewrite.awaits import TAKES_COLUMNS
from codeact_app.monty.compat.rewrite.plan import Unsupported
from codeact_app.monty.compat.translation import Translation
from codeact_app.monty.prompt import results
from codeact_app.monty.source import syntax
from codeact_app.monty.source.inventory import Inventory
from codeact_app.monty.source.script import Script
from codeact_app.monty.supervision import ScriptError
from codeact_app.monty.variables import Variables

T = TypeVar("T")

_FEED = "<python-input-"  # Monty's name for a feed, before its number.
_LOST = "The variables of earlier scripts could not be restored, and are gone."


class Refused(Exception):
    """The script does not start."""

    def __init__(self, error: ScriptError) -> None:
        self.error = error


class VariablesLost(Refused):
    def __init__(self) -> None:
        super().__init__(
            ScriptError(f"{_LOST} None of this script ran: send it again, without relying on them.")
        )


class Program:
    def __init__(self, code: str, translated: Translation, inventory: Inventory) -> None:
        self._code = code
        self._script: Script | None = None
        self._translated = translated
        self.source = translated.source
        self.inventory = inventory  # As it was before the script.
        self.feeds = 0  # Of the session, earlier scripts' included.
        self._own_feed = _FEED  # Any feed, in a pause that did not record which.

    @classmethod
    async def of(cls, code: str, inventory: Inventory) -> "Program":
        """Raises `Refused` for a script that could not give Python's result."""
        found = None if inventory.variables else translation.recent(code)
        script, found = (None, found) if found else await _reading(code, lambda: _translate(code, inventory))
        program = cls(code, found, inventory)
        program._script = script
        return program

    def save(self) -> dict[str, Any]:
        saved = self._translated
        return {
            "translation": (saved.source, list(saved.starts), list(saved.lines)) if saved.starts else None,
            "inventory": self.inventory.to_dict(),
            "feeds": (self.feeds, self._own_feed),
        }

    @classmethod
    def restored(cls, code: str, saved: dict[str, Any] | None) -> "Program":
        if not saved:
            program = cls(code, Translation(code), Inventory())
            program.feeds = 1 + ("asyncio" in code)  # As version 0.1.0 fed it.
            return program
        program = cls(
            code, Translation(*saved["translation"] or [code]), Inventory.from_dict(saved["inventory"])
        )
        program.feeds, program._own_feed = saved["feeds"]
        return program

    async def script(self) -> Script:
        return self._script or await _reading(self._code, lambda: self.inventory.read(self._code)[0])

    async def prepare(self, session: AsyncMontySession, earlier: Variables) -> None:
        """Ready a new session. This is a feed of its own, so that the script's lines keep their numbers."""
        files = self._translated.library_files
        code, inputs = loading.feed_for(files) if files else ("", {})
        if "asyncio" in self.source and "asyncio" not in self.inventory.variables:
            code += "\nimport asyncio"
        if dump := earlier.dump:
            try:
                if earlier.details.get("compressed"):
                    dump = await asyncio.to_thread(zlib.decompress, dump)
                await session.load_session(dump)
            except (MontyError, zlib.error) as error:
                raise VariablesLost from error
            self.feeds = earlier.details["feeds"]
            code += f"\n{loading.BETWEEN_SCRIPTS}"
        elif earlier.values:
            code, inputs = f"{code}\npass", inputs | earlier.values
        elif earlier.inventory.variables:
            raise VariablesLost
        if code:
            self.feeds += 1
            await session.feed_run(code, inputs=inputs)
        self._own_feed = f"{_FEED}{self.feeds}>"
        self.feeds += 1

    async def run_after(self, session: AsyncMontySession, code: str, **inputs: Any) -> Any:
        """Run code of the host's own in the session, once the script has ended."""
        self.feeds += 1
        return await session.feed_run(code, inputs=inputs)

    def line_at(self, position: SourceRange) -> int | None:
        is_own = position.filename.startswith(self._own_feed)
        return self._translated.line_at_byte(position.start) if is_own else None

    def takes_value_at(self, position: SourceRange) -> bool:
        """Whether the call at this place was rewritten to take a value as well as a future."""
        return position.filename.startswith(self._own_feed) and self._translated.takes_value_at(
            position.start
        )

    def takes_columns_at(self, position: SourceRange) -> bool:
        """Whether the call at this place was rewritten to take a table as columns too."""
        is_own = position.filename.startswith(self._own_feed)
        return is_own and self.source.encode().endswith(TAKES_COLUMNS.encode(), 0, position.start)

    @staticmethod
    def left_session_sound(raised: MontyRuntimeError) -> bool:
        """A limit stops Monty in the middle of an operation, and then its values cannot be trusted."""
        message = raised.display("type-msg")
        return not (message.startswith("MemoryError") or "limit exceeded" in message)

    def error_of(self, raised: MontyRuntimeError | MontySyntaxError) -> ScriptError | None:
        """None if the script only called `sys.exit` to end early."""
        message = results.shorten(loading.as_raised(raised.display("type-msg")))
        if message.removesuffix(": ") in ("SystemExit", "SystemExit: 0"):
            return None
        frames = [frame for frame in raised.traceback() if frame.filename.startswith(self._own_feed)]
        line = self._translated.line_at(frames[-1].line, frames[-1].column) if frames else None
        hint = language.hint_for(message)
        return ScriptError(f"{message}\n{hint}" if hint else message, line)


async def _reading(code: str, read: Callable[[], T]) -> T:
    return read() if len(code) < syntax.READ_ON_THE_LOOP else await asyncio.to_thread(read)


def _translate(code: str, inventory: Inventory) -> tuple[Script | None, Translation]:
    if problem := syntax.size_problem(code):
        raise Refused(ScriptError(problem))
    try:
        script, _ = inventory.read(code)
        return script, translation.translate(script)
    except SyntaxError:  # Monty says what is wrong with it.
        return None, Translation(code)
    except Unsupported as unsupported:
        raise Refused(ScriptError(str(unsupported), unsupported.line)) from None
