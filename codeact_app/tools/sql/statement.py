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


@dataclass(frozen=True)
class Query:
    text: str  # As written.
    numbered: str  # With $1 for the first of `names`, and without a closing semicolon.
    names: list[str]


def parse(sql: str) -> Query:
    numbers: dict[str, int] = {}
    parts = []
    for token in _TOKEN.finditer(sql):
        if name := token["name"]:
            parts.append(f"${numbers.setdefault(name, len(numbers) + 1)}")
        else:
            parts.append(" " if token["comment"] else token[0])
    return Query(sql, "".join(parts).rstrip("; \t\r\n"), list(numbers))
