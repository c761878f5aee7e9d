"""Runs a script in the sandbox and in the Python that runs the tests, each in an empty folder."""

import ast
import contextlib
import inspect
import io
import sys
import tempfile
import types
from pathlib import Path
from unittest.mock import patch

from codeact_app.monty import MontyExecuteCodeTool
from tests.monty.recorder import Recorder


def scripts_in(name):
    """The scripts of a file beside this one, by their titles."""
    _, *parts = ("\n" + Path(__file__).with_name(name).read_text()).split("\n#--- ")
    return dict(part.split("\n", 1) for part in parts)


async def in_python(code):
    """What the script printed, and the name of the exception that ended it."""
    printed, main = io.StringIO(), types.ModuleType("script")
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(printed),
        contextlib.redirect_stderr(printed),
        patch.dict(sys.modules, script=main),
    ):
        try:
            result = eval(compile(code, "script", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), vars(main))
            if inspect.iscoroutine(result):
                await result
        except Exception as error:
            return printed.getvalue(), type(error).__name__
    return printed.getvalue(), None


async def in_sandbox(code, *, check=True):
    """What the script printed, and its error's text. A script that fails its check prints None."""
    with tempfile.TemporaryDirectory() as folder:
        tool, recorder = MontyExecuteCodeTool(workspace_root=folder), Recorder()
        if check and (faults := (await tool.check(code)).text):
            return None, faults
        error = (await tool.execute(code, recorder)).error
    return recorder.printed, error and f"{error.message} (line {error.line})"
