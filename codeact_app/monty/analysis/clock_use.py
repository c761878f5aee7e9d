"""Finds calls whose arguments come from the clock, and so may differ between a look-ahead and the real run.

Like the rest of a look-ahead, this only informs a reviewer.
"""

import ast
from collections.abc import Collection

from codeact_app.monty.analysis.result_flow import ResultFlow
from codeact_app.monty.source.script import Script

# `random` and `uuid4` are not here: their state is part of a pause, so a copy draws the same values.
_CHANGING = {
    *(f"datetime.datetime.{name}" for name in ("now", "utcnow", "today")),
    *(f"time.{name}{unit}" for name in ("time", "monotonic", "perf_counter") for unit in ("", "_ns")),
    *(f"time.{name}" for name in ("strftime", "ctime", "localtime", "gmtime")),
    *(f"secrets.token_{kind}" for kind in ("bytes", "hex", "urlsafe")),
    "os.urandom",
}
_MAX_FOLLOWED = 20


def changing_line(script: Script, calls: Collection[ast.Call], paused_at: int, tools: set[str]) -> int | None:
    """A line, still to be run, that gives one of these calls a time or a secret token."""
    sources = [call for call in script.all(ast.Call) if script.origin(call.func) in _CHANGING]
    for source in sources[:_MAX_FOLLOWED]:
        fed = ResultFlow(script, [source], tools).passed_to.intersection(calls)
        if any(_still_to_run(script, source, call, paused_at) for call in fed):
            return source.lineno
    return None


def _still_to_run(script: Script, source: ast.Call, call: ast.Call, paused_at: int) -> bool:
    """A time that was read once, before the batch began, is in the pause already."""
    here, there = script.place[source], script.place[call]
    if here.loop and here.loop is there.loop:
        return True
    if here.function and not (here.function is there.function and there.loop):
        return True  # A helper, which may be called for each item.
    return source.lineno > paused_at
