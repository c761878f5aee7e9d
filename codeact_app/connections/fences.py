"""Fenced code blocks in prompts and answers."""

import re
import textwrap
from collections.abc import Collection

# More lenient than Markdown: people also open a fence at the end of a sentence, and close it after the code.
_OPENING = re.compile(r"(?<![`~])(`{3,}+|~{3,}+)[ \t]*+([\w+-]*+)[ \t]*+$")
_PYTHON = {"python", "python3", "py"}


def python_blocks(text: str) -> list[str]:
    """The code of each closed block that is marked as Python."""
    return blocks_of(text, _PYTHON)


def blocks_of(text: str, languages: Collection[str]) -> list[str]:
    blocks: list[str] = []
    opening = None
    lines: list[str] = []
    for line in re.split(r"\r?\n", text):
        if opening is None:
            opening, lines = _OPENING.search(line), []
        elif line.rstrip().endswith(opening[1]) and "#" not in line:
            lines.append(line.rstrip().rstrip(opening[1][0]))
            code = textwrap.dedent("\n".join(lines)).strip("\n")
            if opening[2].lower() in languages and code:
                blocks.append(code)
            opening = None
        else:
            lines.append(line)
    return blocks


def fenced(text: str, language: str) -> str:
    """A block that nothing in `text` can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
