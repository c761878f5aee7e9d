"""Lists, reads and makes zip files. Nothing is unpacked to a folder, so a name in one can reach nothing."""

import io
import zipfile
import zlib
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Annotated

from typing_extensions import TypedDict

from codeact_app.builtin_tools import sources
from codeact_app.monty.errors import ToolError
from codeact_app.monty.fs.text import encoding_of
from codeact_app.monty.isolation.helpers import in_helper
from codeact_app.monty.schema.paths import InputPath

MAX_FILES = 10_000
MAX_BYTES = 50 * 1024 * 1024
_HAS_PASSWORD, _NAME_IS_UTF_8 = 0x1, 0x800
_CLUTTER = ("__MACOSX/*", "*/", "*.DS_Store", "*Thumbs.db")


class Member(TypedDict):
    name: str
    size: int
    data: bytes


@in_helper
def read_zip(
    path: InputPath | None = None,
    pattern: Annotated[str, 'Which names, in any case: "*.pdf".'] = "*",
    list_only: Annotated[bool, "Names and sizes, with empty data."] = False,
    data: Annotated[bytes | None, "A zip's content, instead of path."] = None,
) -> list[Member]:
    """Read the files in a zip, up to 50 MB at a time. Give a file's `data` to read_document or read_table."""
    try:
        with zipfile.ZipFile(sources.opened(path, data)) as archive:
            members = archive.infolist()
            if len(members) > MAX_FILES:
                raise ToolError(f"The zip holds more than {MAX_FILES:,} files.")
            named = zip(_names(members, path.legacy_encoding if path else None), members, strict=True)
            chosen = [(name, member) for name, member in named if _is_wanted(name, pattern)]
            if not list_only:
                _check_readable([member for _, member in chosen])
            return [
                {"name": name, "size": member.file_size, "data": b"" if list_only else _read(archive, member)}
                for name, member in chosen
            ]
    except NotImplementedError:
        raise ToolError(
            "The zip is compressed in a rare way. Make it again with the usual settings."
        ) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError) as error:
        raise ToolError(f"The file is damaged, or is not a zip: {error}") from None


@in_helper
def write_zip(files: Annotated[dict[str, bytes | InputPath], "By name: bytes, or a file's path."]) -> bytes:
    """Make a zip. Save it with Path("/output/name.zip").write_bytes(...)."""
    if not 1 <= len(files) <= MAX_FILES:
        raise ToolError(f"Give 1 to {MAX_FILES:,} files.")
    for name in files:
        if {"", ".", ".."} & set(name.split("/")) or set(name) & set("\\:") or not name.isprintable():
            raise ToolError(f'{name!r} is not a safe name in a zip. Use one such as "reports/march.pdf".')
    if (
        sum(len(each) if isinstance(each, bytes) else sources.size_of(each.file) for each in files.values())
        > MAX_BYTES
    ):
        raise ToolError(f"The files come to more than {MAX_BYTES >> 20} MB. Make several zips.")
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, bytes) else content.file.read())
    return packed.getvalue()


def _names(members: list[zipfile.ZipInfo], legacy_encoding: str | None) -> list[str]:
    """Windows writes names in its own code page, and macOS in UTF-8, and neither says so."""
    unmarked = {m: m.filename.encode("cp437") for m in members if not m.flag_bits & _NAME_IS_UTF_8}
    decoded = {}
    with suppress(ValueError):
        encoding = encoding_of(b"\n".join(unmarked.values()), legacy_encoding)
        if encoding != "windows-1252":  # Western Windows writes cp437, as zipfile assumed.
            decoded = {member: name.decode(encoding) for member, name in unmarked.items()}
    return [decoded.get(member, member.filename).replace("\\", "/") for member in members]


def _is_wanted(name: str, pattern: str) -> bool:
    matches = name == pattern or fnmatchcase(name.lower(), pattern.lower())
    return matches and not any(fnmatchcase(name, each) for each in _CLUTTER)


def _check_readable(members: list[zipfile.ZipInfo]) -> None:
    if any(member.flag_bits & _HAS_PASSWORD for member in members):
        raise ToolError("The zip has a password. Make it again without one.")
    if (size := sum(member.file_size for member in members)) > MAX_BYTES:
        raise ToolError(
            f"These files unpack to {size >> 20:,} MB, and the limit is {MAX_BYTES >> 20} MB. "
            "List them with list_only=True, and read a few at a time with pattern."
        )


def _read(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """No more than the stated size, which is all that was checked."""
    with archive.open(member) as file:
        return file.read(member.file_size + 1)
