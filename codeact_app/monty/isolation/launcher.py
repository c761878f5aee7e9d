"""A program that locks itself in the jail and then becomes another program, which inherits the jail.

    python -IS launcher.py FILTER PID_MARK EXEC_CALL EXEC_KEY [RIGHTS:PATH]... -- PROGRAM [ARGUMENT]...

`jail.py` writes this command. It runs before every sandbox worker, so it imports very little.
"""

import ctypes
import os
import struct
import sys

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446  # Landlock's calls, the same on every machine.
SET_NO_NEW_PRIVILEGES, SET_SECCOMP, SECCOMP_FILTER = 38, 22, 2
ALL_RIGHTS = (1 << 13) - 1  # Of Landlock's first version. The filter stops what later versions can.
RIGHTS_OF_A_FILE = 0b111
PATH_BENEATH = 1

libc = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: object) -> int:
    widened = [ctypes.c_ulong(value) if isinstance(value, int) else value for value in arguments]
    if (result := getattr(libc, function)(*widened)) < 0:
        raise OSError(ctypes.get_errno(), f"{function} {arguments[0]}: {os.strerror(ctypes.get_errno())}")
    return result


def restrict_files(rules: list[str]) -> None:
    ruleset = call("syscall", CREATE_RULESET, struct.pack("Q", ALL_RIGHTS), 8, 0)
    for rule in rules:
        listed, _, path = rule.partition(":")
        try:
            place = os.open(path, os.O_PATH)
        except OSError:  # Not on this system.
            continue
        rights = int(listed) if os.path.isdir(path) else int(listed) & RIGHTS_OF_A_FILE
        call("syscall", ADD_RULE, ruleset, PATH_BENEATH, struct.pack("=Qi", rights, place), 0)
        # A rule for a process's own folder in /proc lasts only while that folder is held open.
        os.set_inheritable(place, path == "/proc/self")
    call("syscall", RESTRICT_SELF, ruleset, 0)


def restrict_calls(program: bytes) -> None:
    steps = ctypes.create_string_buffer(program)
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(steps))
    call("prctl", SET_SECCOMP, SECCOMP_FILTER, header, 0, 0)


def strings(texts: list[str]) -> object:
    return (ctypes.c_char_p * (len(texts) + 1))(*map(os.fsencode, texts), None)


def main(filter_hex: str, pid_mark: str, exec_call: str, exec_key: str, *rest: str) -> None:
    split = rest.index("--")
    rules, command = list(rest[:split]), list(rest[split + 1 :])
    environment = strings([f"{name}={value}" for name, value in os.environ.items()])
    own_pid = struct.pack("I", os.getpid())
    # In a group of its own, a process that is stopped while it waits for memory is ended if its host dies.
    os.setpgid(0, 0)
    call("prctl", SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    restrict_files(rules)
    restrict_calls(bytes.fromhex(filter_hex).replace(struct.pack("I", int(pid_mark)), own_pid))
    call("syscall", int(exec_call), os.fsencode(command[0]), strings(command), environment, int(exec_key))


if __name__ == "__main__":
    main(*sys.argv[1:])
