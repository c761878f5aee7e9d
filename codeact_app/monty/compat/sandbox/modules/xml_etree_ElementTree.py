"""The host parses XML, follows paths and writes it."""

from pathlib import Path
from typing import Any

from codeact_app.monty.compat.sandbox.bridge import host


class ParseError(SyntaxError): ...


class Element:
    def __init__(self, tag: str, attrib: Any = (), **extra: str) -> None:
        self.tag, self.attrib = tag, dict(attrib, **extra)
        self.text = self.tail = None
        self._children: list[Any] = []

    def _parts(self) -> Any:
        return self.tag, self.attrib, self.text, self.tail, [child._parts() for child in self._children]

    def append(self, subelement: Any) -> None:
        self._children.append(subelement)

    def remove(self, subelement: Any) -> None:
        self._children.remove(subelement)

    def set(self, key: str, value: str) -> None:
        self.attrib[key] = value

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
        return [elements[index] for index in host("find_in_xml", self._parts(), path, namespaces)]

    def find(self, path: str, namespaces: Any = None) -> Any:
        return next(iter(self.findall(path, namespaces)), None)

    def findtext(self, path: str, default: Any = None, namespaces: Any = None) -> Any:
        found = self.find(path, namespaces)
        return default if found is None else found.text or ""


class ElementTree:
    def __init__(self, element: Any) -> None:
        self.getroot = lambda: element
        self.find, self.findall, self.findtext = element.find, element.findall, element.findtext
        self.iter = element.iter

    def write(self, file: Any, encoding: str = "us-ascii", xml_declaration: bool | None = None) -> None:
        text = tostring(self.getroot(), encoding, xml_declaration=xml_declaration)
        if isinstance(file, (str, Path)):
            Path(file).write_bytes(text.encode() if isinstance(text, str) else text)
        else:
            file.write(text)


def SubElement(parent: Any, tag: str, attrib: Any = (), **extra: str) -> Any:
    parent.append(element := Element(tag, attrib, **extra))
    return element


def _built(parts: Any) -> Any:
    element = Element(*parts[:2])
    element.text, element.tail = parts[2:4]
    element._children = [_built(child) for child in parts[4]]
    return element


def fromstring(text: Any) -> Any:
    try:
        return _built(host("parse_xml", text))
    except SyntaxError as error:
        raise ParseError(str(error)) from None


def parse(source: Any) -> Any:
    return ElementTree(
        fromstring(Path(source).read_bytes() if isinstance(source, (str, Path)) else source.read())
    )


def tostring(element: Any, encoding: str = "us-ascii", *, xml_declaration: bool | None = None) -> Any:
    return host("write_xml", element._parts(), encoding, xml_declaration)


def indent(tree: Any, space: str = "  ", level: int = 0) -> None:
    element = tree.getroot() if isinstance(tree, ElementTree) else tree
    inner = "\n" + space * (level + 1)
    if element._children and not (element.text or "").strip():
        element.text = inner
    for child in element._children:
        indent(child, space, level + 1)
        if not (child.tail or "").strip():
            child.tail = "\n" + space * level if child is element._children[-1] else inner
