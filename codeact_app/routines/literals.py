"""The values written in a script that could become parameters."""

import ast
import keyword
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any, NamedTuple

from codeact_app.models.routines import ParameterType, Value
from codeact_app.monty.source import syntax
from codeact_app.monty.source.script import Script
from codeact_app.routines import parameters
from codeact_app.storage import folders

MOST = 40
_LONGEST = 200
_TYPES: dict[type, ParameterType] = {str: "string", int: "integer", float: "number", bool: "boolean"}
_SETTINGS = {"encoding", "newline", "indent", "ensure_ascii", "reverse", "parents", "exist_ok"}
_LINE_BREAK = re.compile(r"\r\n?|\n")

_Parents = dict[ast.AST, ast.AST | None]


class Place(NamedTuple):
    line: int
    start: int  # In bytes of UTF-8, as the parser counts.
    end: int
    sets: str  # The variable, if the whole line only gives it this value, and nothing else sets it.


@dataclass
class Literal:
    """A text stands for all the places that spell it. Two equal numbers seldom mean the same thing."""

    type: ParameterType
    value: Value
    name: str  # A suggestion.
    context: str  # Its first line.
    is_likely: bool
    places: list[Place] = field(default_factory=list)


def find(code: str) -> list[Literal]:
    """The likeliest first."""
    script, lines = Script(code), _LINE_BREAK.split(code)
    found: dict[Any, Literal] = {}
    parents: _Parents = dict.fromkeys(script.body)
    for statement in script.body:
        parents |= {child: node for node in ast.walk(statement) for child in ast.iter_child_nodes(node)}
    keys = {
        value: key
        for node in parents
        if isinstance(node, ast.Dict)
        for key, value in zip(node.keys, node.values, strict=True)
    }
    structure = set(keys.values())
    nodes: list[Any] = [node for node in parents if isinstance(node, ast.Constant | ast.UnaryOp | ast.Call)]
    for node in sorted(nodes, key=lambda node: (node.lineno, node.col_offset)):
        line = lines[node.lineno - 1]
        if node in structure or not _is_free(node, parents) or not (typed := _typed(node, line)):
            continue
        kind, value = typed
        sets = _variable_set_to(node, line, parents, script)
        hint = sets or _hint(parents[node], keys.get(node))
        is_likely = bool(sets) or kind in ("file", "date") or str(value).startswith("/")
        key = value if isinstance(value, str) else node
        literal = found.setdefault(key, Literal(kind, value, hint, line.strip(), is_likely))
        literal.places.append(Place(node.lineno, node.col_offset, node.end_col_offset, sets))
    chosen = sorted(found.values(), key=lambda each: (not each.is_likely, not each.name))[:MOST]
    taken = names_in(code)
    for literal in chosen:
        if literal.name not in (place.sets for place in literal.places if place.sets):
            literal.name = _free_name(literal.name or _usual_name(literal), taken)
        taken.add(literal.name)
    return chosen


def names_in(code: str) -> set[str]:
    script = Script(code)
    return {*script.bound, *(name.id for name in script.all(ast.Name))}


def replace(code: str, chosen: Mapping[str, Literal]) -> str:
    """The script with each literal's name in its place. `name = literal` goes, since the run sets `name`."""
    lines: list[bytes | None] = [line.encode() for line in _LINE_BREAK.split(code)]
    places = [(place, name) for name, literal in chosen.items() for place in literal.places]
    for place, name in sorted(places, reverse=True):
        line = lines[place.line - 1] or b""
        before, after = line[: place.start], line[place.end :]
        # `if"a"in b` needs no spaces, but a name there does.
        spaced = b" " * before[-1:].isalnum() + name.encode() + b" " * after[:1].isalnum()
        lines[place.line - 1] = None if place.sets == name else before + spaced + after
    return b"\n".join(line for line in lines if line is not None).decode().lstrip("\n")


def _typed(node: Any, line: str) -> tuple[ParameterType, Value] | None:
    if node.lineno != node.end_lineno or len(line) > 10 * _LONGEST:
        return None
    try:
        # Read from the text, so that a place which the parser got wrong is never replaced.
        text = line.encode()[node.col_offset : node.end_col_offset].decode()
        match syntax.parse_expression(text):
            case ast.Call(ast.Name("date") | ast.Attribute(ast.Name("datetime"), "date"), [y, m, d], []):
                return "date", date(*map(ast.literal_eval, (y, m, d))).isoformat()
            case ast.Constant() | ast.UnaryOp() as written:
                value = ast.literal_eval(written)
            case _:
                return None
        kind = _TYPES[type(value)]
        parameters.checked(kind, value)
    except (SyntaxError, ValueError, TypeError, KeyError, OverflowError):
        return None
    if not isinstance(value, str):
        return kind, value
    if len(value) > _LONGEST or not value.isprintable() or not any(map(str.isalnum, value)):
        return None
    return "file" if value.startswith(f"{folders.INPUT}/") else "string", value


def _is_free(node: Any, parents: _Parents) -> bool:
    """Whether a name could stand here, and the value is not just part of the script's structure."""
    match parent := parents[node]:
        case ast.Expr() | ast.UnaryOp(ast.USub() | ast.UAdd()) | ast.Slice():
            return False
        case ast.Subscript(slice=key) if key is node:
            return False
        case ast.Call(ast.Name("open" | "round" | "enumerate"), [_, *settings]) if node in settings:
            return False
        case ast.keyword(name) if name in _SETTINGS:
            return False
        case ast.Call(ast.Name("date") | ast.Attribute(_, "date"), arguments) if all(
            isinstance(each, ast.Constant) for each in arguments
        ):
            return False
    while parent and not isinstance(parent, ast.JoinedStr | ast.pattern | ast.Raise):
        parent = parents[parent]
    return parent is None


def _variable_set_to(node: Any, line: str, parents: _Parents, script: Script) -> str:
    match parent := parents[node]:
        case ast.Assign([ast.Name(name)]) if parents[parent] is None and script.bound[name] == 1:
            rest = line.encode()[node.end_col_offset :].strip()
            is_alone = parent.col_offset == 0 and parent.lineno == node.lineno and rest[:1] in (b"", b"#")
            return name if is_alone and not parameters.name_fault(name) else ""
    return ""


def _hint(parent: ast.AST | None, key: ast.expr | None) -> str:
    match parent:
        case ast.keyword(str(name)) | ast.Compare(ast.Subscript(slice=ast.Constant(str(name)))):
            return name
        case ast.Compare(ast.Name(name)):
            return name
        case ast.Dict() if isinstance(key, ast.Constant):
            return str(key.value)
    return ""


def _usual_name(literal: Literal) -> str:
    if str(literal.value).startswith("/"):
        return "upload" if literal.type == "file" else "path"
    return "day" if literal.type == "date" else "value"


def _free_name(hint: str, taken: set[str]) -> str:
    stem = re.sub(r"\W+", "_", hint.lower(), flags=re.ASCII).strip("_")[:40]
    stem = stem if stem[:1].isalpha() and not keyword.iskeyword(stem) else "value"
    names = (stem, *(f"{stem}_{number}" for number in range(2, len(taken) + 3)))
    return next(name for name in names if name not in taken and not parameters.name_fault(name))
