"""A query's :name parameters. Nothing here is a defence: the database decides what may run."""

import re
from dataclasses import dataclass

OWN_DATABASE = "This is the dashboard's own database, or a copy of it, which no tool may read."

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))
      | \b[eE]'(?:[^'\\]|\\.|'')*+'? | '[^']*'? | "[^"]*"?
      | \$(?P<tag>(?:[A-Za-z_]\w*)?)\$.*?(?:\$(?P=tag)\$|\Z)
      | (?<![:\w]):(?P<name>[A-Za-z_]\w*)
      | \w+ | \s+ | .""",
    re.VERBOSE | re.DOTALL,
)
_BEFORE_AN_OPERAND = re.compile(r"[(,]|\w+")  # Not an operator, as in `a + :b IS NULL`.
_NULL_TEST = re.compile(r"\s+(IS\s+(NOT\s+)?|IS|NOT)NULL\b", re.IGNORECASE)


@dataclass(frozen=True)
class Query:
    text: str  # As written.
    numbered: str  # With $1 for the first of `by_number`, and without a closing semicolon.
    by_number: list[str]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(self.by_number))


def parse(sql: str) -> Query:
    numbers: dict[tuple[str, str], int] = {}
    parts, previous = [], ""
    for token in _TOKEN.finditer(sql):
        if name := token["name"]:
            # PostgreSQL cannot tell the type of `$1 IS NULL`. That use gets a number and a type of its own.
            alone = _BEFORE_AN_OPERAND.fullmatch(previous) and _NULL_TEST.match(sql, token.end())
            cast = "::text" if alone else ""
            parts.append(f"${numbers.setdefault((name, cast), len(numbers) + 1)}{cast}")
        else:
            parts.append(" " if token["comment"] else token[0])
        previous = previous if token["comment"] or token[0].isspace() else token[0]
    return Query(sql, "".join(parts).rstrip("; \t\r\n"), [name for name, _ in numbers])
