"""The second wall around Monty's workers and the helpers: Landlock for files, seccomp for all else.

A jailed process reads only what it needs to run, opens no socket, starts no program, and cannot signal
or trace another process. It needs no privileges. It shares the host's kernel, so it is not a VM.
"""

import ctypes
import logging
import os
import secrets
import shlex
import sys
from collections.abc import Iterable, Sequence
from functools import cache

from pydantic_monty._binary import find_monty_binary

from codeact_app.monty.isolation import seccomp
from codeact_app.monty.isolation.system_calls import CONDITIONAL, FOR_ALL, Numbers

logger = logging.getLogger(__package__)

# Landlock's rights, as bits.
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_FOLDER = 1, 2, 4, 8
_REMOVE_FOLDER, _REMOVE_FILE, _MAKE_FOLDER, _MAKE_FILE = 16, 32, 128, 256
_READ = _EXECUTE | _READ_FILE | _READ_FOLDER
_WRITE = _READ_FILE | _READ_FOLDER | _WRITE_FILE | _REMOVE_FOLDER | _REMOVE_FILE | _MAKE_FOLDER | _MAKE_FILE

_SYSTEM_FILES = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store", "/etc/ld.so.cache"),
    *("/usr/share/zoneinfo", "/etc/zoneinfo", "/etc/localtime"),
)
_MEMFD_CREATE = (319, 279)  # Its number on x86_64 and on aarch64.
_CLOSE_ON_EXEC = 1
_SHELL = "/bin/sh"
_LAUNCHER = os.path.join(os.path.dirname(__file__), "launcher.py")


@cache
def obstacle() -> str | None:
    """Why this system has no jail, or None if it has one."""
    if sys.platform != "linux":
        return "it needs Linux"
    if os.uname().machine not in seccomp.ARCHITECTURES or sys.maxsize < 2**32:
        return "it needs 64-bit Python on x86_64 or aarch64"
    libc = ctypes.CDLL(None)
    if libc.syscall(444, None, ctypes.c_size_t(0), 1) < 1:  # Asks for Landlock's version.
        return "Landlock is off: it needs Linux 5.13 or later, and a container that allows it"
    if libc.prctl(21, 0, 0, 0, 0) < 0:  # Asks for the seccomp mode.
        return "the kernel has no seccomp"
    if libc.prctl(3, 0, 0, 0, 0) != 1:  # Asks whether its children may open its descriptors in /proc.
        return "the process changed its user after it started"
    try:
        _monty_launcher()
    except OSError as error:
        return f"its launcher cannot be made: {error}"
    return None


def command(
    program: Sequence[str],
    *,
    readable: Iterable[str] = (),
    writable: Iterable[str] = (),
    more_calls: Numbers | None = None,
) -> list[str]:
    """The command that runs `program` in a jail. Only for a system that has no `obstacle`."""
    key = secrets.randbits(64)
    column, _ = seccomp.ARCHITECTURES[os.uname().machine]
    return [
        *(sys.executable, "-IS", _LAUNCHER),
        seccomp.build(FOR_ALL | (more_calls or {}), key).hex(),
        *map(str, (seccomp.OWN_PID, CONDITIONAL["execve"][column], key)),
        *(f"{_READ}:{path}" for path in (program[0], *_SYSTEM_FILES, *readable)),
        *(f"{_WRITE}:{path}" for path in writable),
        "--",
        *program,
    ]


def can_list(folder: str) -> bool:
    """For trying a jail from the inside."""
    try:
        os.listdir(folder)
    except PermissionError:
        return False
    return True


def environment() -> dict[str, str]:
    """All that a jailed process inherits of the host's variables, which may hold keys."""
    return {name: os.environ[name] for name in ("LD_LIBRARY_PATH",) if name in os.environ}


@cache
def monty_binary() -> str | None:
    """For Monty's `binary_path`: a program that starts a worker in the jail, where there is one."""
    if reason := obstacle():
        logger.info("Sandbox workers run without the jail: %s.", reason)
        return None
    return _monty_launcher()


@cache
def _monty_launcher() -> str:
    return launcher_for(os.path.abspath(find_monty_binary()))


def _file_in_memory() -> int:
    """By the system call itself: conda's builds of Python have no `os.memfd_create`."""
    number = _MEMFD_CREATE[seccomp.ARCHITECTURES[os.uname().machine][0]]
    descriptor = ctypes.CDLL(None, use_errno=True).syscall(number, b"monty-jail", _CLOSE_ON_EXEC)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return int(descriptor)


def launcher_for(program: str) -> str:
    """The path of a script that runs `program` in a worker's jail. Monty can be given only a path.

    The script is in memory, so it needs no folder that is both writable and executable, and leaves nothing.
    """
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in environment().items())
    with open(_file_in_memory(), "wb") as script:
        script.write(os.fsencode(f'#!{_SHELL}\n{exports}exec {shlex.join(command([program]))} "$@"\n'))
        script.flush()
        # A file that is open for writing cannot be run.
        kept = os.open(f"/proc/self/fd/{script.fileno()}", os.O_RDONLY)
    path = f"/proc/{os.readlink('/proc/self')}/fd/{kept}"
    for needed in (path, _SHELL, sys.executable):
        if not os.access(needed, os.X_OK):
            raise OSError(f"{needed} cannot be run")
    return path
