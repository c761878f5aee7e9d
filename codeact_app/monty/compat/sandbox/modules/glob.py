import os
from fnmatch import fnmatchcase
from typing import Any


def iglob(
    pathname: Any, *, root_dir: Any = None, recursive: bool = False, include_hidden: bool = False
) -> Any:
    def real(path: str) -> str:
        return os.path.join(root_dir or ".", path)

    def entries(folder: str, hidden: bool) -> list[str]:
        names = os.listdir(real(folder)) if os.path.isdir(real(folder)) else []
        return [name for name in names if hidden or not name.startswith(".")]

    def below(folder: str) -> Any:
        for name in entries(folder, include_hidden):
            yield os.path.join(folder, name)
            yield from below(os.path.join(folder, name))

    def matches(folder: str, parts: list[str]) -> Any:
        part, rest = parts[0], parts[1:]
        if recursive and part == "**":
            found = [os.path.join(folder, ""), *below(folder)] if os.path.isdir(real(folder)) else []
        elif any(symbol in part for symbol in "*?["):
            names = entries(folder, include_hidden or part.startswith("."))
            found = [os.path.join(folder, name) for name in names if fnmatchcase(name, part)]
        else:
            found = [os.path.join(folder, part)]
            exists = os.path.exists if part else os.path.isdir
            if not rest and not exists(real(found[0])):
                return
        for path in found:
            if rest:
                yield from matches(path, rest)
            elif path:
                yield path

    pattern = os.fspath(pathname)
    return matches("/" if pattern.startswith("/") else "", pattern.lstrip("/").split("/"))


def glob(
    pathname: Any, *, root_dir: Any = None, recursive: bool = False, include_hidden: bool = False
) -> list[str]:
    found = iglob(pathname, root_dir=root_dir, recursive=recursive, include_hidden=include_hidden)
    return [path for path in found]
