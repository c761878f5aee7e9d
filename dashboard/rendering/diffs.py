"""What changed between two texts, line by line."""

from difflib import SequenceMatcher

from django.utils.safestring import SafeString

from dashboard.rendering.characters import visible
from dashboard.rendering.code import source_lines

CONTEXT_LINES = 3
# Matching can take quadratic time, so a longer changed stretch is shown as removed and added whole.
MAX_MATCHED_LINES = 3_000


def diff(before: str, after: str) -> SafeString:
    old, new = (source_lines(text) if text else [] for text in (before, after))
    if old == new:
        return _block([_gap("No changes" if before == after else "Only line endings differ")])
    rows: list[str] = []
    shown = 0  # Lines of `new` that are dealt with.
    for old_start, old_end, new_start, new_end in _changes(old, new):
        rows += _unchanged(new, shown, new_start, head=bool(rows), tail=True)
        rows += (_row("removed", "−", old, index) for index in range(old_start, old_end))
        rows += (_row("added", "+", new, index) for index in range(new_start, new_end))
        shown = new_end
    return _block(rows + _unchanged(new, shown, len(new), head=True, tail=False))


def _changes(old: list[str], new: list[str]) -> list[tuple[int, int, int, int]]:
    start = _shared_start(old, new)
    end = _shared_start(old[start:][::-1], new[start:][::-1])
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if max(len(old), len(new)) > MAX_MATCHED_LINES:
        return [(start, start + len(old), start, start + len(new))]
    return [
        (start + a, start + b, start + c, start + d)
        for tag, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes()
        if tag != "equal"
    ]


def _shared_start(old: list[str], new: list[str]) -> int:
    differing = (index for index, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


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
