"""An uploaded file as plain data, and the references within it."""

import json
import re
from functools import reduce
from typing import Any
from urllib.parse import unquote

from codeact_app.errors import Invalid
from codeact_app.monty.fs.text import decode_text

MAX_BYTES = 40 * 1024 * 1024
MAX_YAML_DEPTH = 200
_MARKUP = re.compile(
    r"</?(a|b|br|code|em|i|li|ol|p|strong|ul)\b[^<>]{0,300}>|\[(?P<label>[^][]{1,100})\]\([^()\s]{1,300}\)"
)


class Unsupported(Exception):
    """One operation cannot be imported. The text says why."""


class Document:
    """Raises Invalid."""

    def __init__(self, data: bytes) -> None:
        self.root = _load(data)
        self.is_swagger = "openapi" not in self.root
        self._targets: dict[str, Any] = {}

    def resolved(self, node: Any) -> Any:
        if not isinstance(node, dict) or not isinstance(reference := node.get("$ref"), str):
            return node
        if reference not in self._targets:
            self._targets[reference] = self.resolved(self._look_up(reference))
        return self._targets[reference]

    def _look_up(self, reference: str) -> Any:
        if not reference.startswith("#/"):
            raise Unsupported(f"It refers to another file ({reference}). Bundle the files into one first.")
        keys = [unquote(key).replace("~1", "/").replace("~0", "~") for key in reference[2:].split("/")]
        try:
            return reduce(_child, keys, self.root)
        except LookupError:
            raise Unsupported(f"It refers to {reference}, which is not in the file.") from None


def scalar(value: Any) -> str:
    return "" if isinstance(value, dict | list | None) else str(value).strip()


def prose(value: Any, most: int) -> str:
    """A description without its HTML tags and the targets of its links, cut at a word."""
    text = _MARKUP.sub(lambda match: match["label"] or "", scalar(value)[: 4 * most])
    return text if len(text) <= most else text[:most].rsplit(" ", 1)[0] + "…"


def _child(parent: Any, key: str) -> Any:
    """YAML reads a key such as 200 as a number."""
    return parent[key if isinstance(parent, dict) and (key in parent or not key.isdigit()) else int(key)]


def _load(data: bytes) -> dict[str, Any]:
    import yaml  # Slow to import.

    if len(data) > MAX_BYTES:
        raise Invalid(f"The file is larger than {MAX_BYTES // 1024**2} MB.")
    try:
        text = decode_text(data)
        document = json.loads(text) if text.lstrip().startswith("{") else _from_yaml(text)
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        raise Invalid(f"The file is neither JSON nor YAML: {error}") from None
    is_api = isinstance(document, dict) and document.keys() & {"openapi", "swagger"}
    if not (is_api and isinstance(document.get("paths"), dict)):
        raise Invalid("This is not an OpenAPI file: it needs the keys paths, and openapi or swagger.")
    return document


def _from_yaml(text: str) -> Any:
    import yaml

    class Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
        """OpenAPI uses YAML 1.2, where NO, on, 12:30 and 2024-01-01 are text."""

    def boolean(loader: Any, node: Any) -> Any:
        return {"true": True, "false": False}.get(node.value.lower(), node.value)

    def whole_number(loader: Any, node: Any) -> Any:
        return node.value if re.search(r":|^0\d", node.value) else loader.construct_yaml_int(node)

    Loader.add_constructor("tag:yaml.org,2002:bool", boolean)
    Loader.add_constructor("tag:yaml.org,2002:int", whole_number)
    Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)
    depth = 0
    for event in yaml.parse(text, Loader):  # The C loader has no guard on its own stack.
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_YAML_DEPTH:
            raise ValueError(f"it is nested more than {MAX_YAML_DEPTH} levels deep")
    return yaml.load(text, Loader)
