"""What the reading tools share: a file is given by its path or as its bytes."""

import io
import os
import zipfile
from typing import BinaryIO

from codeact_app.monty.errors import ToolError
from codeact_app.monty.schema.paths import InputPath

ZIP_START = b"PK\x03\x04"
OLD_OFFICE_START = b"\xd0\xcf\x11\xe0"  # .xls and .doc, and any Office file that has a password.
MAX_UNPACKED_BYTES = 100 * 1024 * 1024


def opened(path: InputPath | None, data: bytes | None) -> BinaryIO:
    if path is not None and data is None:
        return path.file
    if path is not None or data is None:
        raise ToolError('Give either path, as in path="/input/name", or data.')
    if data.startswith(b"/") and b"\n" not in data:
        raise ToolError("data is the file's content, not its path. Pass path= instead.")
    return io.BytesIO(data)


def size_of(file: BinaryIO) -> int:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    return size


def start_of(file: BinaryIO, size: int = 8) -> bytes:
    file.seek(0)
    start = file.read(size)
    file.seek(0)
    return start


def check_unpacked_size(archive: zipfile.ZipFile, noun: str) -> None:
    """Workbooks and docx files are zip files, and a small one can unpack to gigabytes."""
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise ToolError(f"The {noun} unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB. Split it.")
