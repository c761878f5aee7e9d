"""Finds the faults that are certain before any of a script runs."""

import ast
import asyncio
import atexit
import threading
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from queue import LifoQueue

from agent_framework import FunctionTool

from codeact_app.monty.analysis import unsupported
from codeact_app.monty.analysis.call_check import CallChecker, find_calls
from codeact_app.monty.analysis.check_worker import CheckWorker
from codeact_app.monty.analysis.diagnostics import CheckResult, Diagnostic
from codeact_app.monty.analysis.guesses import guess
from codeact_app.monty.analysis.inference import infer
from codeact_app.monty.analysis.surface import Surface
from codeact_app.monty.compat.rewrite.plan import Unsupported
from codeact_app.monty.compat.translation import Translation, translate
from codeact_app.monty.prompt.instructions import Mount
from codeact_app.monty.schema.shapes import Shape
from codeact_app.monty.source import syntax
from codeact_app.monty.source.inventory import Inventory

__all__ = ["CheckResult", "Diagnostic", "check", "close"]

WORKERS = 2  # So that one huge script does not hold up the others.
MAX_DIAGNOSTICS = 50

# Threads serve every event loop, and a cancelled check just finishes unheard, leaving its worker sound.
_threads = ThreadPoolExecutor(WORKERS, thread_name_prefix="codeact-check")
# Last in, first out: the second worker starts only when two checks overlap.
_workers: LifoQueue[CheckWorker] = LifoQueue()
for _ in range(WORKERS):
    _workers.put(CheckWorker())
_closing = threading.Lock()


async def check(
    code: str, tools: Sequence[FunctionTool], mounts: Sequence[Mount] = (), inventory: Inventory | None = None
) -> CheckResult:
    if problem := syntax.size_problem(code):
        return CheckResult((Diagnostic(1, 1, problem),))
    by_name = {tool.name: tool for tool in tools}
    return await asyncio.get_running_loop().run_in_executor(
        _threads, _check, code, by_name, mounts, inventory or Inventory()
    )


async def close() -> None:
    """Stop the checker's processes once they are idle. A later check starts them again."""
    await asyncio.to_thread(_close)


@atexit.register
def _close() -> None:
    with _closing:
        for worker in [_workers.get() for _ in range(WORKERS)]:
            worker.close()
            _workers.put(worker)


def _check(
    code: str, tools: dict[str, FunctionTool], mounts: Sequence[Mount], inventory: Inventory
) -> CheckResult:
    try:
        code.encode()
    except UnicodeEncodeError as error:
        line = code.count("\n", 0, error.start) + 1
        return CheckResult((Diagnostic(line, 1, "SyntaxError: half of a surrogate pair is not valid text"),))
    worker = _workers.get()
    try:
        found = islice(_faults(worker, code, tools, mounts, inventory), MAX_DIAGNOSTICS)
        return CheckResult(tuple(sorted(set(found))))
    finally:
        _workers.put(worker)


def _faults(
    worker: CheckWorker,
    code: str,
    tools: dict[str, FunctionTool],
    mounts: Sequence[Mount],
    inventory: Inventory,
) -> Iterable[Diagnostic]:
    try:
        script, _ = inventory.read(code)
        translated = translate(script)
    except SyntaxError as error:
        unread = Diagnostic(error.lineno or 1, error.offset or 1, f"SyntaxError: {error.msg}")
        return [worker.syntax_fault(Translation(code)) or unread]
    except Unsupported as error:
        return [Diagnostic(error.line, error.column, str(error))]
    if fault := worker.syntax_fault(translated):
        return [fault]
    surface = Surface(worker.error_of)
    calls = [call for call in find_calls(script, tools) if call.node not in script.earlier]
    literals = CallChecker(tools, {})
    found = chain(
        unsupported.import_faults(script, mounts, surface),
        unsupported.member_faults(script, surface),
        unsupported.name_faults(script, tools, surface),
        unsupported.feature_faults(script, surface),
        *map(literals.faults, calls),
    )
    if (certain := list(islice(found, MAX_DIAGNOSTICS))) or not literals.opaque:
        return certain

    def faults_given(shapes: Mapping[ast.expr, Shape]) -> list[Diagnostic]:
        checker = CallChecker(tools, shapes)
        return [fault for call in calls for fault in checker.faults(call)]

    guessed = {node: shape for node in literals.opaque if (shape := guess(node, script, tools))}
    if guessed.keys() == set(literals.opaque) and not faults_given(guessed):
        return []
    return faults_given(infer(worker, script, calls, tools, literals.opaque))
