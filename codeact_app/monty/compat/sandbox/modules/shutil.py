"""Files have no permissions or times to copy here."""

import os
from pathlib import Path
from typing import Any


def _inside(source: Any, target: Any) -> Any:
    return os.path.join(target, Path(source).name) if os.path.isdir(target) else target


def copyfile(src: Any, dst: Any) -> Any:
    if os.path.abspath(src) == os.path.abspath(dst):
        raise OSError(f"{src!r} and {dst!r} are the same file")
    Path(dst).write_bytes(Path(src).read_bytes())
    return dst


def copy(src: Any, dst: Any) -> Any:
    return copyfile(src, _inside(src, dst))


copy2 = copy


def copytree(src: Any, dst: Any, *, dirs_exist_ok: bool = False) -> Any:
    names = os.listdir(src)
    os.makedirs(dst, exist_ok=dirs_exist_ok)
    for name in names:
        source, target = os.path.join(src, name), os.path.join(dst, name)
        if os.path.isdir(source):
            copytree(source, target, dirs_exist_ok=dirs_exist_ok)
        else:
            copyfile(source, target)
    return dst


def rmtree(path: Any, ignore_errors: bool = False) -> None:
    try:
        if os.path.islink(path):
            raise OSError("Cannot call rmtree on a symbolic link")
        for name in os.listdir(path):
            inner = os.path.join(path, name)
            if os.path.isdir(inner) and not os.path.islink(inner):
                rmtree(inner, ignore_errors)
            else:
                os.remove(inner)
        os.rmdir(path)
    except OSError:
        if not ignore_errors:
            raise


def move(src: Any, dst: Any) -> Any:
    target = _inside(src, dst)
    if target is not dst and os.path.exists(target):
        raise OSError(f"Destination path {target!r} already exists")
    try:
        os.rename(src, target)
    except OSError as error:
        if "across mounts" not in str(error):  # A refusal must not be tried another way.
            raise
        is_folder = os.path.isdir(src)
        (copytree if is_folder else copyfile)(src, target)
        (rmtree if is_folder else os.remove)(src)
    return target
