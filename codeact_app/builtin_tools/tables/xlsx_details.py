"""Two things that calamine does not report: formulas saved without a result, and codes shown with zeros."""

import posixpath
import re
import zipfile
from dataclasses import dataclass, field
from functools import reduce
from typing import Any
from xml.etree import ElementTree

from codeact_app.builtin_tools.tables.grid import MAX_CELLS, UNCOMPUTED

_ADDRESS = rb'<c r="([A-Z]{1,3})(\d{1,7})"'
_BARE_FORMULA = re.compile(
    _ADDRESS + rb'(?![^<>]*t="str")[^<>]*><f[^<>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


@dataclass
class Details:
    """Cells are given by their row's number and their column's place."""

    digits: dict[tuple[int, int], int] = field(default_factory=dict)
    uncomputed: list[tuple[int, int]] = field(default_factory=list)

    def correct(self, rows: list[list[Any]]) -> None:
        for (number, column), digits in self.digits.items():
            for row in rows[number - 1 : number]:
                if column < len(row) and type(row[column]) is int:
                    row[column] = f"{row[column]:0{digits}d}"
        for number, column in self.uncomputed:
            if number * (column + 1) <= MAX_CELLS:  # It may lie beyond the last cell that has a value.
                rows += [[] for _ in range(number - len(rows))]
                rows[number - 1] += [""] * (column + 1 - len(rows[number - 1]))
                rows[number - 1][column] = UNCOMPUTED


def of(archive: zipfile.ZipFile | None, sheet: str) -> Details:
    if archive is None:
        return Details()
    try:
        xml, digits_by_style = archive.read(_part_of(archive, sheet)), _padded_styles(archive)
    except (KeyError, StopIteration, ElementTree.ParseError):  # Another kind of workbook.
        return Details()
    padded = {
        (int(number), _column(letters)): digits
        for style, digits in digits_by_style.items()
        for letters, number in re.findall(_ADDRESS + rb'[^<>]* s="%d"' % style, xml)
    }
    bare = _BARE_FORMULA.findall(xml) if b"<f" in xml else []
    return Details(padded, [(int(number), _column(letters)) for letters, number in bare])


def _part_of(archive: zipfile.ZipFile, sheet: str) -> str:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    entry = next(each for each in book.iterfind("{*}sheets/{*}sheet") if each.get("name") == sheet)
    key = next(value for name, value in entry.items() if name.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(link.get("Target", "") for link in links if link.get("Id") == key)
    return posixpath.join("/xl", target)[1:]


def _padded_styles(archive: zipfile.ZipFile) -> dict[int, int]:
    """For each cell style with a number format such as 00000: how many digits it shows."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    digits = {
        each.get("numFmtId"): len(code)
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
        if re.fullmatch("00+", code := each.get("formatCode", ""))
    }
    formats = (each.get("numFmtId") for each in styles.iterfind("{*}cellXfs/{*}xf"))
    return {
        style: digits[number_format] for style, number_format in enumerate(formats) if number_format in digits
    }


def _column(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - ord("A") + 1, letters, 0) - 1
