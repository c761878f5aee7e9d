"""Parsing a script on the host."""

import ast
import re
import sys
import threading
import warnings

from codeact_app.monty.source import fstrings

MAX_CHARACTERS = 2_000_000
MAX_LINES = 50_000
READ_ON_THE_LOOP = 1000  # Characters. A longer script is worth the trip to a thread.

_PIECE = 20_000  # Characters parsed at a time: the parser keeps every other thread waiting while it runs.
_STATEMENT_START = re.compile(r"\n(?!else\b|elif\b|except\b|finally\b)(?=[A-Za-z_])")
# `def first[T](...)`, which came with Python 3.12 and means nothing while a script runs.
_TYPE_PARAMETERS = re.compile(r"(?m)^([ \t]*(?:async def|def|class) \w+)\[[^\n()]{1,200}?\](?=[(:])")
_FILENAME = "<codeact script>"
_parsing = threading.Lock()  # Before Python 3.11.8, two threads in the parser can corrupt its depth count.

# A script's odd escapes and comparisons are no concern of the host's log.
warnings.filterwarnings("ignore", module=re.escape(_FILENAME))


def size_problem(code: str) -> str | None:
    if len(code) > MAX_CHARACTERS:
        return f"The script is longer than the limit of {MAX_CHARACTERS:,} characters."
    if max(code.count("\n", 0, -1), code.count("\r", 0, -2)) >= MAX_LINES:
        return f"The script is longer than the limit of {MAX_LINES:,} lines."
    return None


def parse(code: str) -> list[ast.stmt]:
    """The script's statements, on their own lines. Raises SyntaxError."""
    code = code.replace("\r\n", "\n").replace("\r", "\n")
    try:
        try:
            return _parse_in_pieces(code)
        except SyntaxError:
            if sys.version_info >= (3, 12):
                raise
            return fstrings.parse(_TYPE_PARAMETERS.sub(r"\1", code), _parse_in_pieces)
    except (ValueError, MemoryError, RecursionError) as error:
        raise SyntaxError("The script cannot be parsed.") from error


def parse_expression(text: str) -> ast.expr:
    """All of the project's parsing must go through this module, for the sake of its lock."""
    with _parsing:
        return ast.parse(text, _FILENAME, "eval").body


def _parse_in_pieces(code: str) -> list[ast.stmt]:
    statements: list[ast.stmt] = []
    start, lines, size = 0, 0, _PIECE
    while start < len(code):
        boundary = _STATEMENT_START.search(code, start + size)
        end = boundary.end() if boundary else len(code)
        try:
            with _parsing:
                statements += ast.parse("\n" * lines + code[start:end], _FILENAME).body
        except SyntaxError:
            if not boundary:
                raise
            size = (end - start) * 2  # The cut may have fallen inside a statement.
        else:
            start, lines, size = end, lines + code.count("\n", start, end), _PIECE
    return statements
