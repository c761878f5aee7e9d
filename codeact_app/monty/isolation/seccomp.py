"""Builds the seccomp filter: a small program with which the kernel judges each system call.

A call that is not listed fails as if the kernel lacked it, so libraries fall back as on an old kernel.
"""

import errno
import os
import struct
from collections.abc import Iterable

from codeact_app.monty.isolation.system_calls import CONDITIONAL, Numbers

# By machine: its column in the tables of system calls, and the kernel's name for its calling convention.
ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}

_LOAD, _AND, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x54, 0x15, 0x06
_ALLOW, _DENY = 0x7FFF0000, 0x00050000 | errno.ENOSYS
_NUMBER_AT, _ARCHITECTURE_AT, _ARGUMENTS_AT = 0, 4, 16  # Offsets in the kernel's record of a call.
_ALL_BITS = 0xFFFFFFFF
_CLONE_THREAD = 0x10000
# Duplicating, flags and locks. F_SETOWN, which would signal another process, is not among them.
_FCNTL_COMMANDS = (0, 1, 2, 3, 4, 5, 6, 7, 1030)
_IOCTL_REQUESTS = (0x5421, 0x5451)  # FIONBIO, FIOCLEX.
_PRCTL_OPTIONS = (15, 16)  # Setting and getting a thread's name.

# Monty's client reads and decodes whatever a worker sends, on the host's event loop, before the host can
# measure it, and makes three copies. So a worker cannot send this much at once.
MAX_WRITE_BYTES = 48 * 1024 * 1024
_WRITE_STEP = 16 * 1024 * 1024  # A check matches bits, so each allows a range as wide as a power of two.

# The launcher puts its process id in place of this one, which no process can have.
OWN_PID = 0x7F1D7F1D

Check = tuple[int, int, int]  # The word at this offset, under this mask, equals this value.


def build(allowed: Numbers, exec_key: int) -> bytes:
    """`exec_key` lets the launcher make its one `execve`. The program that it starts never learns the key."""
    column, architecture = ARCHITECTURES[os.uname().machine]
    program = [
        _step(_LOAD, _ARCHITECTURE_AT),
        _step(_JUMP_IF_EQUAL, architecture, skip_if_true=1),
        _step(_RETURN, _DENY),
        _step(_LOAD, _NUMBER_AT),
    ]
    for numbers in allowed.values():
        if (number := numbers[column]) is not None:
            program += [_step(_JUMP_IF_EQUAL, number, skip_if_false=1), _step(_RETURN, _ALLOW)]
    for name, checks in _conditions(exec_key):
        if (number := CONDITIONAL[name][column]) is not None:
            program += _allow_if([(_NUMBER_AT, _ALL_BITS, number), *checks])
    return b"".join([*program, _step(_RETURN, _DENY)])


def _conditions(exec_key: int) -> Iterable[tuple[str, list[Check]]]:
    yield "execve", _pointer(3, exec_key)  # execve takes three arguments, but the filter sees six.
    for least in range(0, MAX_WRITE_BYTES, _WRITE_STEP):
        yield "write", [_integer(2, least, mask=_ALL_BITS & -_WRITE_STEP)]
    yield "clone", [_integer(0, _CLONE_THREAD, mask=_CLONE_THREAD)]
    yield "prlimit64", [_integer(0, 0), *_pointer(2, 0)]  # Reading its own limits.
    for name in ("kill", "tgkill"):
        yield name, [_integer(0, OWN_PID)]
    for name, flags in (("open", 1), ("openat", 2)):
        # Landlock's first version takes O_RDONLY | O_TRUNC for a read.
        yield name, [_integer(flags, 0, mask=os.O_TRUNC)]
        for mode in (os.O_WRONLY, os.O_RDWR):
            yield name, [_integer(flags, mode, mask=os.O_ACCMODE)]
    for name, position, values in (
        ("fcntl", 1, _FCNTL_COMMANDS),
        ("ioctl", 1, _IOCTL_REQUESTS),
        ("prctl", 0, _PRCTL_OPTIONS),
    ):
        for value in values:
            yield name, [_integer(position, value)]


def _integer(position: int, value: int, mask: int = _ALL_BITS) -> Check:
    return _ARGUMENTS_AT + 8 * position, mask, value


def _pointer(position: int, value: int) -> list[Check]:
    return [_integer(position, value & _ALL_BITS), (_ARGUMENTS_AT + 8 * position + 4, _ALL_BITS, value >> 32)]


def _allow_if(checks: list[Check]) -> list[bytes]:
    """Allows the call if every check holds, and otherwise goes on to the next rule."""
    steps = [_step(_RETURN, _ALLOW)]
    for offset, mask, value in reversed(checks):
        test = _step(_JUMP_IF_EQUAL, value, skip_if_false=len(steps))
        steps = [_step(_LOAD, offset), _step(_AND, mask), test, *steps]
    return steps


def _step(operation: int, operand: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", operation, skip_if_true, skip_if_false, operand)
