"""One helper process, as the host sees it."""

import json
import mimetypes
import os
import pickle
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from codeact_app.monty.errors import CodeActError, ToolError
from codeact_app.monty.isolation import jail, messages, monitor
from codeact_app.monty.isolation.system_calls import FOR_HELPERS

if sys.platform == "linux":
    import resource

MAX_MEMORY_BYTES = 1024 * 1024 * 1024
MAX_FILE_BYTES = 1024 * 1024 * 1024
_WALL_SECS_PER_CPU_SEC = 10  # For work that hangs without computing.
_PROGRAM = os.path.join(os.path.dirname(__file__), "helper_main.py")
# What native libraries and the standard library read to learn about the machine.
_MACHINE_FACTS = (
    *("/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu", "/sys/fs/cgroup"),
    *("/dev/urandom", "/usr/share/fonts", "/usr/local/share/fonts", *map(str, mimetypes.knownfiles)),
)


class HelperFailed(CodeActError):
    """The function raised an unexpected exception, whose traceback this holds, or its result is not plain."""


class PastLimit(ToolError):
    """The work took more time or memory than a helper has, or ended its process."""


class Helper:
    """For one thread at a time, except for `kill`. It can import `package`, this one and installed ones."""

    def __init__(self, package: str) -> None:
        self.package = package
        self._between_calls = True
        self._killed = False
        self._scratch = tempfile.mkdtemp(prefix="codeact-helper-")
        self._channel, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                _command(package, self._scratch),
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                cwd=self._scratch,
                env=_environment(self._scratch),
            )
        self.pid = self._process.pid
        monitor.lower_priority(self.pid)
        if sys.platform == "linux":
            # Unlike a limit on address space, this leaves out what allocators reserve and never use.
            for limit, most in (
                (resource.RLIMIT_DATA, MAX_MEMORY_BYTES),
                (resource.RLIMIT_FSIZE, MAX_FILE_BYTES),
            ):
                with suppress(OSError):  # The host's own limit is lower, and is inherited.
                    resource.prlimit(self.pid, limit, (most, most))

    def is_usable(self) -> bool:
        return self._between_calls and not self._killed and self._process.poll() is None

    def call(self, function: Callable[..., Any], arguments: tuple[Any, ...], seconds: float) -> bytes:
        """Returns the function's value, packed."""
        self._between_calls = False
        self._channel.settimeout(seconds * _WALL_SECS_PER_CPU_SEC)
        try:
            messages.send_request(self._channel, (function, arguments, seconds))
            kind, content = messages.read_reply(self._channel)
        except TimeoutError:
            raise _too_slow(seconds) from None
        except (ConnectionError, EOFError, pickle.UnpicklingError) as error:
            raise self._why_it_ended(error, seconds) from None
        self._empty_scratch()
        self._between_calls = kind in ("value", "refused", "too large")
        match kind:
            case "value":
                return content
            case "refused":
                raise ToolError(content)
            case "out of memory":
                raise PastLimit(
                    f"This needs more than {MAX_MEMORY_BYTES >> 20:,} MB of memory. Split the work."
                )
            case "too large":
                raise PastLimit(
                    f"The result is over {messages.MAX_REPLY_BYTES >> 20} MB. Ask for less at a time."
                )
        raise HelperFailed(content)

    def kill(self) -> None:
        self._killed = True
        self._process.kill()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._channel.close()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _why_it_ended(self, error: Exception, seconds: float) -> Exception:
        try:
            status = self._process.wait(timeout=1)
        except subprocess.TimeoutExpired:  # It lives, so its reply was at fault.
            return HelperFailed(str(error))
        if status == -signal.SIGPROF:
            return _too_slow(seconds)
        return PastLimit(
            f"The process that did this work ended (status {status}). The input may be damaged, "
            f"or need more than {MAX_MEMORY_BYTES >> 20:,} MB of memory."
        )

    def _empty_scratch(self) -> None:
        """The next call may be another person's."""
        for entry in list(os.scandir(self._scratch)):
            if entry.is_dir(follow_symlinks=False):
                shutil.rmtree(entry.path)
            else:
                os.unlink(entry.path)


def _too_slow(seconds: float) -> ToolError:
    return PastLimit(f"This takes more than {seconds:g} s, so it was stopped. Split the work.")


def _command(package: str, scratch: str) -> list[str]:
    origins = {name: str(sys.modules[name].__file__) for name in (__name__.partition(".")[0], package)}
    libraries = list(filter(_holds_libraries, sys.path))
    program = [sys.executable, "-IB", _PROGRAM, json.dumps([libraries, origins])]
    if jail.obstacle():
        return program
    own_code = [origin.removesuffix("/__init__.py") for origin in origins.values()]
    python = [os.path.join(sys.base_prefix, "lib"), os.path.join(sys.prefix, "pyvenv.cfg")]
    return jail.command(
        program,
        readable=[*python, *libraries, *own_code, *_MACHINE_FACTS],
        writable=[scratch, os.devnull],
        more_calls=FOR_HELPERS,
    )


def _holds_libraries(folder: str) -> bool:
    """Other entries of `sys.path`, such as the working folder, may hold keys and data."""
    standard = os.path.dirname(os.__file__)
    return folder == standard or os.path.basename(folder) in ("lib-dynload", "site-packages", "dist-packages")


def _environment(scratch: str) -> dict[str, str]:
    # Each thread and each of malloc's arenas counts against the cap on memory.
    frugal = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}
    return {**jail.environment(), **frugal, "HOME": scratch, "TMPDIR": scratch, "LC_ALL": "C.UTF-8"}
