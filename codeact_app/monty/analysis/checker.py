"""Finds the faults that are certain before any of a script runs."""

import ast
import asyncio
import atexit
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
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
from codeact_app.monty.compat.language import MODULES
from codeact_app.monty.compat.rewrite.plan import Unsupported
from codeact_app.monty.compat.translation import Translation, translate
from codeact_app.monty.prompt.instructions import Mount
from codeact_app.monty.schema.shapes import Shape
from codeact_app.monty.source import syntax
from codeact_app.monty.source.inventory import Inventory
from codeact_app.monty.source.script import Script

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
    code: str,
    tools: Sequence[FunctionTool],
    mounts: Sequence[Mount] = (),
    inventory: Inventory | None = None,
    *,
    about_to_run: bool = False,
) -> CheckResult:
    """With `about_to_run`, Monty is not asked to compile the script, since running it starts with that."""
    if problem := syntax.size_problem(code):
        return CheckResult((Diagnostic(1, 1, problem),))
    inventory = inventory or Inventory()
    work = partial(_check, code, {tool.name: tool for tool in tools}, mounts, inventory, about_to_run)
    if about_to_run and len(code) < syntax.READ_ON_THE_LOOP and not inventory.statements:
        with suppress(_WouldBlock):
            return work(None)
    return await asyncio.get_running_loop().run_in_executor(_threads, _with_worker, work)


async def close() -> None:
    """Stop the checker's processes once they are idle. A later check starts them again."""
    await asyncio.to_thread(_close)


@atexit.register
def _close() -> None:
    with _closing:
        for worker in [_workers.get() for _ in range(WORKERS)]:
            worker.close()
            _workers.put(worker)


def _with_worker(work: Callable[[CheckWorker], CheckResult]) -> CheckResult:
    worker = _workers.get()
    try:
        return work(worker)
    finally:
        _workers.put(worker)


class _WouldBlock(Exception):
    """The check needs a worker or a mounted file, so it cannot be made on the event loop."""


def _needed(worker: CheckWorker | None) -> CheckWorker:
    if worker is None:
        raise _WouldBlock
    return worker


def _check(
    code: str,
    tools: dict[str, FunctionTool],
    mounts: Sequence[Mount],
    inventory: Inventory,
    about_to_run: bool,
    worker: CheckWorker | None,
) -> CheckResult:
    try:
        code.encode()
    except UnicodeEncodeError as error:
        line = code.count("\n", 0, error.start) + 1
        return CheckResult((Diagnostic(line, 1, "SyntaxError: half of a surrogate pair is not valid text"),))
    try:
        script, _ = inventory.read(code)
        translated = translate(script)
        if not about_to_run and (fault := _needed(worker).syntax_fault(translated)):
            return CheckResult((fault,))
        found = islice(_faults(worker, script, tools, mounts), MAX_DIAGNOSTICS)
        return CheckResult(tuple(sorted(set(found))))
    except SyntaxError as error:
        unread = Diagnostic(error.lineno or 1, error.offset or 1, f"SyntaxError: {error.msg}")
        return CheckResult((_needed(worker).syntax_fault(Translation(code)) or unread,))
    except Unsupported as error:
        return CheckResult((Diagnostic(error.line, error.column, str(error)),))


def _faults(
    worker: CheckWorker | None, script: Script, tools: dict[str, FunctionTool], mounts: Sequence[Mount]
) -> Iterable[Diagnostic]:
    if not MODULES.issuperset(script.imports):
        _needed(worker)
    surface = Surface(lambda probe: _needed(worker).error_of(probe))
    calls = [call for call in find_calls(script, tools) if call.node not in script.earlier]
    literals = CallChecker(tools, {})
    found = chain(
        unsupported.import_faults(script, mounts, surface),
        unsupported.member_faults(script, surface),
        unsupported.name_faults(script, tools, surface),
        unsupported.feature_faults(script, tools, surface),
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
    return faults_given(infer(_needed(worker), script, calls, tools, literals.opaque))
