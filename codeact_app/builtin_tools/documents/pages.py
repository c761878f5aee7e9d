"""What was read from one page of a document."""

from dataclasses import dataclass, field


@dataclass
class Page:
    number: int
    text: str = ""
    tables: list[list[list[str]]] = field(default_factory=list)
    scanned: bool = False
