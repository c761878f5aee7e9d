"""`print` to a file, and the standard streams as files."""

import sys
from typing import Any

from codeact_app.monty.compat.sandbox.bridge import replaces_montys


class Stream:
    def write(self, text: str) -> int:
        print(text, end="")
        return len(text)

    def flush(self) -> None:
        return None


@replaces_montys
def print_(*values: Any, sep: Any = None, end: Any = None, file: Any = None, flush: bool = False) -> None:
    if file is None or file is sys.stdout or file is sys.stderr:
        file = Stream()
    text = (" " if sep is None else sep).join([str(value) for value in values])
    file.write(text + ("\n" if end is None else end))


def ascii(value: Any) -> str:
    return f"{value!a}"
