"""What changed between two texts, line by line."""

import re
from collections.abc import Iterator

from django.utils.safestring import SafeString
from rapidfuzz.distance import Indel, Postfix, Prefix

from codeact_app.monty.isolation.helpers import HelpersBusy
from dashboard.rendering.bounded import html_from_helper
from dashboard.rendering.characters import visible
from dashboard.rendering.code import source_lines

CONTEXT_LINES = 3
# From the first difference to the last. Finding the fewest changes takes quadratic time.
MAX_MATCHED_LINES = 20_000
_CHEAP_CHARS = 20_000
_TOO_LONG = (
    f"The differences span over {MAX_MATCHED_LINES:,} lines, too many to match up. "
    "All of those are shown as removed and added, though some may be unchanged."
)


def diff(before: str, after: str) -> SafeString:
    """The fewest removed and added lines that turn one text into the other."""
    if len(before) + len(after) <= _CHEAP_CHARS:
        return _compared(before, after)
    try:
        html = html_from_helper(_compared, before, after)
    except HelpersBusy as busy:
        return _block([_gap(str(busy))])
    return _block([_gap("The changes are too many to show here.")]) if html is None else SafeString(html)


def _compared(before: str, after: str) -> SafeString:
    old, new = (source_lines(text) if text else [] for text in (before, after))
    if old == new:
        return _block([_gap("No changes" if before == after else "Only line endings differ")])
    unchanged, minimal = _unchanged_stretches(old, new)
    rows = [] if minimal else [_gap(_TOO_LONG)]
    if all(endings := [set(re.findall(r"\r\n?|\n", text)) for text in (before, after)]):
        rows += [] if endings[0] == endings[1] else [_gap("Line endings differ too")]
    return _block([*rows, *_rows(old, new, unchanged)])


def _unchanged_stretches(old: list[str], new: list[str]) -> tuple[list[tuple[int, int, int]], bool]:
    """Each one's start in `old`, start in `new` and length; and whether all of them were found."""
    # The library would compare lines by their hashes, which can collide.
    numbers = {line: number for number, line in enumerate({*old, *new})}
    a, b = [numbers[line] for line in old], [numbers[line] for line in new]
    head = Prefix.similarity(a, b)
    tail = Postfix.similarity(a[head:], b[head:])
    if max(len(a), len(b)) - head - tail > MAX_MATCHED_LINES:
        return [(0, 0, head), (len(a) - tail, len(b) - tail, tail)], False
    return [(each.a, each.b, each.size) for each in Indel.opcodes(a, b).as_matching_blocks()], True


def _rows(old: list[str], new: list[str], unchanged: list[tuple[int, int, int]]) -> Iterator[str]:
    old_shown = new_shown = 0
    for old_start, new_start, length in unchanged:
        yield from (_row("removed", "−", old, index) for index in range(old_shown, old_start))
        yield from (_row("added", "+", new, index) for index in range(new_shown, new_start))
        old_shown, new_shown = old_start + length, new_start + length
        follows_change = (old_start, new_start) != (0, 0)
        precedes_change = (old_shown, new_shown) != (len(old), len(new))
        yield from _unchanged(new, new_start, new_shown, head=follows_change, tail=precedes_change)


def _unchanged(lines: list[str], start: int, end: int, *, head: bool, tail: bool) -> list[str]:
    """The lines next to a change, and a count of those between."""
    first, last = start + CONTEXT_LINES * head, end - CONTEXT_LINES * tail
    if last - first < 2:
        return [_row("", "", lines, index) for index in range(start, end)]
    return [
        *(_row("", "", lines, index) for index in range(start, first)),
        _gap(f"{last - first:,} unchanged lines"),
        *(_row("", "", lines, index) for index in range(last, end)),
    ]


def _row(kind: str, sign: str, lines: list[str], index: int) -> str:
    text = f'<span class="sign">{sign}</span>{visible(lines[index])}'
    return f'<div class="line {kind}" data-line="{index + 1}">{text}</div>'


def _gap(text: str) -> str:
    return f'<div class="line gap">{text}</div>'


def _block(rows: list[str]) -> SafeString:
    return SafeString(f'<div class="code diff">{"".join(rows)}</div>')
