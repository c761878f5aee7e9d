"""Of paths, and of files that are open."""

from pathlib import Path
from typing import Any

from codeact_app.monty.compat.sandbox.attributes import method_of
from codeact_app.monty.compat.sandbox.bridge import replaces_montys
from codeact_app.monty.compat.sandbox.files import open_ as _open

_PATH = type(Path("."))


@replaces_montys
@method_of(_PATH)
def open_(path: Path, *arguments: Any, **keywords: Any) -> Any:
    return _open(path, *arguments, **keywords)


@replaces_montys
@method_of(_PATH)
def read_text(
    path: Path, encoding: str | None = None, errors: str | None = None, newline: str | None = None
) -> str:
    with _open(path, "r", -1, encoding, errors, newline) as file:
        return file.read()


@replaces_montys
@method_of(_PATH)
def write_text(
    path: Path, data: str, encoding: str | None = None, errors: str | None = None, newline: str | None = None
) -> int:
    if not isinstance(data, str):  # Before the file is emptied.
        raise TypeError(f"data must be str, not {type(data).__name__}")
    with _open(path, "w", -1, encoding, errors, newline) as file:
        return file.write(data)


@method_of(_PATH)
def touch(path: Path, mode: int = 0o666, exist_ok: bool = True) -> None:
    _open(path, "ab" if exist_ok else "xb").close()


@method_of("TextIOWrapper", "BufferedWriter")
def writelines(file: Any, lines: Any) -> None:
    for line in lines:
        file.write(line)


@replaces_montys
@method_of("writer", "DictWriter")
def writerows(writer: Any, rows: Any) -> None:
    for row in rows:
        writer.writerow(row)
