"""What reading a script says that it will do."""

import posixpath
from dataclasses import asdict, dataclass, field
from fnmatch import fnmatchcase
from typing import Any, Literal

from codeact_app.monty.source.inventory import Taken
from codeact_app.monty.supervision import FileEffect

UnknownKind = FileEffect | Literal["tool", "code"]
_PATH_LISTS = ("reads", "writes", "deletes", "moves")


@dataclass(frozen=True, slots=True)
class ToolUse:
    name: str
    lines: tuple[int, ...]
    in_loop: bool


@dataclass(frozen=True, slots=True)
class PathUse:
    path: str  # `*` stands for a computed part, and never spans a `/`.
    lines: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class Unknown:
    kind: UnknownKind
    reason: str
    line: int


@dataclass(frozen=True, slots=True)
class EffectSummary:
    tools: tuple[ToolUse, ...] = ()
    reads: tuple[PathUse, ...] = ()
    writes: tuple[PathUse, ...] = ()
    deletes: tuple[PathUse, ...] = ()
    moves: tuple[PathUse, ...] = ()  # Both ends of each.
    unknowns: tuple[Unknown, ...] = ()
    earlier: Taken = field(default_factory=Taken)  # Its effects are among those above.

    @property
    def tool_names(self) -> frozenset[str]:
        return frozenset(tool.name for tool in self.tools)

    def paths(self, effect: FileEffect) -> tuple[PathUse, ...]:
        return getattr(self, f"{effect}s")

    def names(self, effect: FileEffect, path: str) -> bool:
        return any(matches(path, use.path) for use in self.paths(effect))

    def to_dict(self) -> dict[str, Any]:
        return {
            "tools": [{"name": t.name, "lines": list(t.lines), "in_loop": t.in_loop} for t in self.tools],
            **{
                name: [{"path": use.path, "lines": list(use.lines)} for use in getattr(self, name)]
                for name in _PATH_LISTS
            },
            "unknowns": [asdict(unknown) for unknown in self.unknowns],
            **({"earlier": self.earlier.to_dict()} if self.earlier.variables else {}),
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "EffectSummary":
        return cls(
            tuple(ToolUse(t["name"], tuple(t["lines"]), t["in_loop"]) for t in data.get("tools", ())),
            unknowns=tuple(Unknown(**unknown) for unknown in data.get("unknowns", ())),
            earlier=Taken.from_dict(data.get("earlier", {})),
            **{
                name: tuple(PathUse(use["path"], tuple(use["lines"])) for use in data.get(name, ()))
                for name in _PATH_LISTS
            },
        )


def normalise(path: str) -> str:
    normal = posixpath.normpath(path)
    return normal[1:] if normal.startswith("//") else normal


def matches(path: str, named: str) -> bool:
    """Whether a path is one that a summary's path stands for."""
    parts, patterns = normalise(path).split("/"), named.split("/")
    return len(parts) == len(patterns) and all(
        part == pattern
        or ("*" in pattern and fnmatchcase(part, pattern.replace("[", "[[]").replace("?", "[?]")))
        for part, pattern in zip(parts, patterns, strict=True)
    )
