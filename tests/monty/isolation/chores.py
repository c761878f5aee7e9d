"""Work for helpers."""

import os
import tempfile
import time
from pathlib import Path

from codeact_app.monty import ToolError
from codeact_app.monty.isolation import helpers


def echo(value):
    return value


def pid():
    return os.getpid()


def spin(announce=None):
    if announce:
        os.write(announce.fileno(), str(os.getpid()).encode())
    while True:
        pass


@helpers.in_helper
def nap(seconds: float) -> int:
    time.sleep(seconds)
    return os.getpid()


def hoard(megabytes):
    return len(bytearray(megabytes << 20))


def filler(megabytes):
    return bytes(megabytes << 20)


def crash():
    os.abort()


def refuse():
    raise ToolError("Not like that.")


def stumble():
    return 1 / 0


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def set_a_trap(path):
    return Trap(path)


def copy(files):
    files["to"].write(Path(helpers.as_path(files["from"], ".csv")).read_bytes())
    files["to"].flush()
    return files["from"].writable()


def scratch_files():
    return os.listdir(tempfile.gettempdir())


@helpers.in_helper
def hold_memory(megabytes: int) -> None:
    held = bytearray(b"x") * (megabytes << 20)
    time.sleep(600)
    del held


@helpers.in_helper
def long_text(size: int) -> str:
    return "x" * size
