"""SQL that reads the commonest spellings of a large file's cells. It gives NULL for any other.

`tables.column_types` decides what a column holds, and reads every cell that this leaves over.
"""

from codeact_app.builtin_tools.queries.database import MAX_DIGITS, quoted
from codeact_app.builtin_tools.tables.column_types import Column

_QUICK_DIGITS = 18  # Wider decimals are parsed several times more slowly.
_ISO_TIME = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d:\d\d(?:\.\d{1,6})?)?"


def value_of(cell: str, column: Column, kind: str) -> str:
    """`kind` is the column's SQL type."""
    if kind == "VARCHAR":
        padded = f"{cell} < '!' OR suffix({cell}, ' ')"
        return (
            f"CASE WHEN {padded} THEN nullif(trim({cell}, E' \\t'), '') "
            f"""WHEN prefix({cell}, '="') THEN trim({cell}[3:-2]) ELSE {cell} END"""
        )
    if kind == "BOOLEAN":
        return f"CASE lower({cell}) WHEN 'true' THEN true WHEN 'false' THEN false END"
    if kind == "DATE":
        return f"CASE WHEN {cell} LIKE '____-__-__' THEN try_cast({cell} AS DATE) END"
    if kind.startswith("TIMESTAMP"):
        zone = r"(?:Z|[-+]\d\d:\d\d)?" if kind == "TIMESTAMPTZ" else ""
        return f"CASE WHEN {_matches(cell, _ISO_TIME + zone)} THEN try_cast({cell} AS {kind}) END"
    places = int(kind.rstrip(")").partition(",")[2] or 0)
    return _number(cell, column, kind, places) if places < _QUICK_DIGITS else f"NULL::{kind}"


def _number(cell: str, column: Column, kind: str, places: int) -> str:
    whole = r"0|[1-9]\d{0,14}"
    marks = column.conventions() or set()
    if len(marks) != 1:  # Nothing has shown yet what a point or a comma means.
        return f"CASE WHEN {_matches(cell, f'-?(?:{whole})')} THEN try_cast({cell} AS {kind}) END"
    (mark,) = marks
    group = "," if mark == "." else "."
    quick = f"DECIMAL({_QUICK_DIGITS},{places})" if kind.startswith(f"DECIMAL({MAX_DIGITS}") else kind
    fraction = rf"(?:[{mark}]\d{{1,{places}}})?" if places else ""
    pattern = rf"-?(?:{whole}|[1-9]\d{{0,2}}(?:[{group}]\d{{3}}){{1,4}}){fraction}"
    with_point = cell if mark == "." else f"replace({cell}, ',', '.')"
    ungrouped = with_point.replace(cell, f"replace({cell}, '{group}', '')")
    general = f"CASE WHEN {_matches(cell, pattern)} THEN try_cast({ungrouped} AS {quick}) END"
    if not places:
        return general
    # Money has all of its places on nearly every line, and this test costs far less than the pattern.
    is_usual = f"{cell} LIKE '%{mark}{'_' * places}'"
    if any(group in text for text in column.texts):  # A cast that fails is slow.
        is_usual += f" AND NOT contains({cell}, '{group}')"
    usual = f"CASE WHEN {is_usual} THEN try_cast({with_point} AS {quick}) END"
    return f"coalesce({usual}, {general})::{kind}"


def _matches(cell: str, pattern: str) -> str:
    return f"regexp_full_match({cell}, {quoted(pattern)})"
