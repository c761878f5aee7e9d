"""Reading XML. The host parses it and follows paths; a tree cannot be changed or written."""

from pathlib import Path
from typing import Any

from codeact_app.monty.compat.sandbox.bridge import host


class ParseError(SyntaxError): ...


class _Element:
    def __init__(self, parsed: Any) -> None:
        self.tag, self.attrib, self.text, self.tail, children = parsed
        self._parsed = parsed
        self._children = [_Element(child) for child in children]

    def get(self, key: str, default: Any = None) -> Any:
        return self.attrib.get(key, default)

    def keys(self) -> list[str]:
        return list(self.attrib)

    def items(self) -> list[Any]:
        return list(self.attrib.items())

    def __len__(self) -> int:
        return len(self._children)

    def __getitem__(self, index: Any) -> Any:
        return self._children[index]

    def __iter__(self) -> Any:
        return iter(self._children)

    def _all(self) -> list[Any]:
        return [self, *[inner for child in self._children for inner in child._all()]]

    def iter(self, tag: str | None = None) -> Any:
        return iter([each for each in self._all() if tag in (None, "*", each.tag)])

    def itertext(self) -> Any:
        inner = [text for child in self._children for text in [*child.itertext(), child.tail]]
        return filter(None, [self.text, *inner])

    def findall(self, path: str, namespaces: Any = None) -> list[Any]:
        if path.isidentifier() and not namespaces:
            return [child for child in self._children if child.tag == path]
        elements = self._all()
        return [elements[index] for index in host("find_in_xml", self._parsed, path, namespaces)]

    def find(self, path: str, namespaces: Any = None) -> Any:
        return next(iter(self.findall(path, namespaces)), None)

    def findtext(self, path: str, default: Any = None, namespaces: Any = None) -> Any:
        found = self.find(path, namespaces)
        return default if found is None else found.text or ""


class _Tree(_Element):
    def getroot(self) -> Any:
        return _Element(self._parsed)


def _parse(text: Any) -> Any:
    try:
        return host("parse_xml", text)
    except SyntaxError as error:
        raise ParseError(str(error)) from None


def fromstring(text: Any) -> Any:
    return _Element(_parse(text))


def parse(source: Any) -> Any:
    return _Tree(_parse(Path(source).read_bytes() if isinstance(source, (str, Path)) else source.read()))
