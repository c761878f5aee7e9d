"""Answers the calls that the sandbox's library makes to the host. None of them has an effect."""

import builtins
import os
import time
from typing import Any

from pydantic_monty import MontyClassProxy

from codeact_app.monty.compat import host_functions
from codeact_app.monty.errors import ToolError
from codeact_app.monty.execution.limits import LimitExceeded
from codeact_app.monty.execution.sleeps import Sleeps
from codeact_app.monty.isolation import helpers
from codeact_app.monty.schema import sizes
from codeact_app.monty.script_exceptions import failure

MAX_RANDOM_BYTES = 65_536


class LibraryCalls:
    def __init__(self, sleeps: Sleeps, max_seconds: float) -> None:
        """`max_seconds` is for all calls together, since Monty's own clock stops while it waits."""
        self._sleeps = sleeps
        self._seconds_left = min(max_seconds, helpers.CPU_SECS)

    async def answer(self, future: int, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        match args:
            case ("line", _):  # Made only so that the host sees where the script is.
                return {"return_value": None}
            case ("block", str(key)):
                self._sleeps.block(key, future)
                return {"future": ...}
            case ("wake", str(key)):
                self._sleeps.wake(key)
                return {"return_value": None}
            case ("attributes", MontyClassProxy() as instance):
                return {"return_value": list(instance.attributes)}
            case ("attributes", _):
                return failure(TypeError, "vars() argument must have __dict__ attribute")
            case (str(name), *arguments) if name in host_functions.QUICK_UP_TO:
                started = time.monotonic()
                try:
                    return await self._call(name, arguments, kwargs)
                finally:
                    self._seconds_left -= time.monotonic() - started
        return failure(TypeError, "The host has no such function.")

    async def _call(self, name: str, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        if self._seconds_left <= 0:
            raise LimitExceeded("TimeoutError: the script ran over its time limit")
        values, quick = [*arguments, *keywords.values()], host_functions.QUICK_UP_TO[name]
        try:
            sizes.check_size(values)
            if sizes.size_of(values, quick) <= quick:
                value, kinds, text = host_functions.call(name, arguments, keywords)
            else:
                value, kinds, text = await helpers.run(
                    host_functions.call, name, arguments, keywords, seconds=self._seconds_left
                )
        except ToolError as error:
            raise LimitExceeded(f"RuntimeError: `{name}` was stopped. {error}") from None
        except sizes.TooLarge as error:
            return failure(ValueError, f"The arguments of `{name}` are too large: {error}")
        except (TypeError, helpers.HelperFailed):
            return failure(TypeError, f"`{name}` takes only plain values here, such as text and lists.")
        if kinds:
            return failure(next(getattr(builtins, kind) for kind in kinds if hasattr(builtins, kind)), text)
        return {"return_value": value}


def random_bytes(count: int) -> Any:
    if not 0 <= count <= MAX_RANDOM_BYTES:
        return failure(ValueError, f"At most {MAX_RANDOM_BYTES:,} random bytes can be had at once.")
    return {"return_value": os.urandom(count)}
