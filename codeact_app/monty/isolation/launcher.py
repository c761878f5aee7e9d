"""A program that locks itself in the jail and then becomes another program, which inherits the jail.

    python -IS launcher.py FILTER PID_MARK EXEC_CALL EXEC_KEY [RIGHTS:PATH]... -- PROGRAM [ARGUMENT]...

`jail.py` writes this command. It runs before every sandbox worker, so it imports only native modules:
`ctypes` and `os` would take half as long again as Python's own start.
"""

import _ctypes
import posix
import sys

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446  # Landlock's calls, the same on every machine.
SET_NO_NEW_PRIVILEGES, SET_SECCOMP, SECCOMP_FILTER = 38, 22, 2
ALL_RIGHTS = (1 << 13) - 1  # Of Landlock's first version. The filter stops what later versions can.
RIGHTS_OF_A_FILE = 0b111
PATH_BENEATH = 1
FILE_TYPE, FOLDER = 0o170000, 0o040000


class Word(_ctypes._SimpleCData):
    """64 bits: an integer, or the address of some bytes. It is what `ctypes` calls `c_char_p`."""

    _type_ = "z"


class Function(_ctypes.CFuncPtr):
    _flags_ = _ctypes.FUNCFLAG_CDECL | _ctypes.FUNCFLAG_USE_ERRNO


def call(name: str, *arguments: object) -> int:
    function = Function(_ctypes.dlsym(_ctypes.dlopen(None), name))  # type: ignore[arg-type]
    widened = [Word(value) if isinstance(value, int) else value for value in arguments]
    if (result := function(*widened)) < 0:
        raise OSError(_ctypes.get_errno(), f"{name} {arguments[0]}: {posix.strerror(_ctypes.get_errno())}")
    return result


def words(*values: int | bytes) -> object:
    """An array or a structure. Both machines are little-endian, so a word can stand for a shorter field."""
    return (Word * len(values))(*values)


def restrict_files(rules: list[str]) -> None:
    ruleset = call("syscall", CREATE_RULESET, words(ALL_RIGHTS), 8, 0)
    for rule in rules:
        listed, _, path = rule.partition(":")
        try:
            place = posix.open(path, posix.O_PATH)
        except OSError:  # Not on this system.
            continue
        is_folder = posix.fstat(place).st_mode & FILE_TYPE == FOLDER
        rights = int(listed) if is_folder else int(listed) & RIGHTS_OF_A_FILE
        call("syscall", ADD_RULE, ruleset, PATH_BENEATH, words(rights, place), 0)
        # A rule for a process's own folder in /proc lasts only while that folder is held open.
        posix.set_inheritable(place, path == "/proc/self")
    call("syscall", RESTRICT_SELF, ruleset, 0)


def main(filter_hex: str, pid_mark: str, exec_call: str, exec_key: str, *rest: str) -> None:
    split = rest.index("--")
    command = [text.encode(sys.getfilesystemencoding(), "surrogateescape") for text in rest[split + 1 :]]
    environment = [b"%s=%s" % variable for variable in posix.environ.items()]
    mark, own_pid = (number.to_bytes(4, "little") for number in (int(pid_mark), posix.getpid()))
    steps = bytes.fromhex(filter_hex).replace(mark, own_pid)
    # In a group of its own, a process that is stopped while it waits for memory is ended if its host dies.
    posix.setpgid(0, 0)
    call("prctl", SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    restrict_files(list(rest[:split]))
    call("prctl", SET_SECCOMP, SECCOMP_FILTER, words(len(steps) // 8, steps), 0, 0)
    call("syscall", int(exec_call), command[0], words(*command, 0), words(*environment, 0), int(exec_key))


if __name__ == "__main__":
    main(*sys.argv[1:])
