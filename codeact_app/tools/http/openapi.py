"""The operations of an OpenAPI 3 file, each as the configuration of an HTTP tool."""

import json
import re
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any
from urllib.parse import quote, unquote, urljoin, urlsplit

import pydantic

from codeact_app.columns import distinct
from codeact_app.errors import Invalid
from codeact_app.monty.fs.text import decode_text
from codeact_app.tools import http
from codeact_app.tools.http.operation import PLACEHOLDER
from codeact_app.tools.kind import BadSetting
from codeact_app.tools.parameters import identifier

MAX_BYTES = 20 * 1024 * 1024
MAX_YAML_DEPTH = 200
# References and YAML aliases multiply, so a small file can describe an enormous schema.
MAX_SCHEMA_PARTS = 2_000
MAX_FILE_PARTS = 500_000
METHODS = ("get", "head", "post", "put", "patch", "delete")
CONSTRAINTS = {
    *("type", "description", "enum", "const", "default", "format", "pattern", "required", "multipleOf"),
    *("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "uniqueItems"),
}
_MALFORMED = "Its description does not follow OpenAPI 3."


@dataclass(frozen=True)
class Operation:
    name: str
    method: str
    path: str
    description: str
    config: dict[str, Any] = field(default_factory=dict)
    problem: str = ""  # Why it cannot be imported.


class _Unsupported(Exception):
    pass


def operations(data: bytes, base_url: str = "") -> list[Operation]:
    """`base_url` replaces the file's server, or goes before a relative one. Raises Invalid."""
    reader = _Reader(_load(data), base_url.strip())
    found = [each for path, item in reader.document["paths"].items() for each in reader.path(str(path), item)]
    names = distinct([each.name for each in found])
    return [replace(each, name=name) for each, name in zip(found, names, strict=True)]


def _load(data: bytes) -> dict[str, Any]:
    import yaml  # Slow to import.

    if len(data) > MAX_BYTES:
        raise Invalid(f"The file is larger than {MAX_BYTES // 1024**2} MB.")
    try:
        text = decode_text(data)
        document = json.loads(text) if text.lstrip().startswith("{") else _from_yaml(text)
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        raise Invalid(f"The file is neither JSON nor YAML: {error}") from None
    if isinstance(document, dict) and "swagger" in document:
        raise Invalid("This is a Swagger 2 file. Convert it to OpenAPI 3 first.")
    if not (isinstance(document, dict) and "openapi" in document and isinstance(document.get("paths"), dict)):
        raise Invalid("This is not an OpenAPI file: it needs the keys openapi and paths.")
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


def _scalar(value: Any) -> str:
    return "" if isinstance(value, dict | list | None) else str(value).strip()


def _name(label: str) -> str:
    """Short enough to be numbered, where it repeats, within a tool's 64 characters."""
    return identifier(re.sub("(?<=[a-z0-9])(?=[A-Z])", "_", label).lower())[:60]


def _query_style(parameter: dict[str, Any], schema: dict[str, Any]) -> str:
    """How a query carries it: as "pairs" (a=1&a=2), with "commas" (a=1,2), or in an "unsupported" way."""
    kinds = stated if isinstance(stated := schema.get("type"), list) else [stated]
    style = parameter.get("style", "form")
    if style == "deepObject" or "object" in kinds or "properties" in schema:
        return "unsupported"
    if "array" not in kinds or parameter.get("explode", style == "form"):
        return "pairs"
    return "commas" if style == "form" else "unsupported"


class _Reader:
    def __init__(self, document: dict[str, Any], base_url: str) -> None:
        self.document = document
        self.base_url = base_url
        self.parts = self.limit = 0

    def path(self, path: str, item: Any) -> list[Operation]:
        self.limit = self.parts + MAX_SCHEMA_PARTS
        try:
            item = self._resolved(item)
        except (_Unsupported, AttributeError, TypeError, ValueError, RecursionError) as error:
            problem = str(error) if isinstance(error, _Unsupported) else _MALFORMED
            return [Operation(_name(path), "", path, "", problem=problem)]
        methods = [each for each in METHODS if isinstance(item, dict) and isinstance(item.get(each), dict)]
        return [self._operation(path, item, method) for method in methods]

    def _operation(self, path: str, item: dict[str, Any], method: str) -> Operation:
        source = item[method]
        label = _scalar(source.get("operationId"))
        name = _name(label if re.search("[A-Za-z]", label) else f"{method} {path}")
        description = "\n".join(
            filter(None, (_scalar(source.get(key)) for key in ("summary", "description")))
        )
        self.limit = min(self.parts + MAX_SCHEMA_PARTS, MAX_FILE_PARTS)
        try:
            config = http.Config.model_validate(self._config(path, item, method))
            http.KIND.check(config)
            return Operation(
                name, method.upper(), path, description, config.model_dump(exclude_defaults=True)
            )
        except (_Unsupported, BadSetting) as error:
            problem = str(error)
        except pydantic.ValidationError as error:
            problem = error.errors()[0]["msg"].removeprefix("Value error, ")
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
            problem = _MALFORMED
        return Operation(name, method.upper(), path, description, problem=problem)

    def _config(self, path: str, item: dict[str, Any], method: str) -> dict[str, Any]:
        source = item[method]
        secrets = self._secrets(source)
        preset = {name.lower() for names in secrets.values() for name in names}
        preset |= {"accept", "content-type", "authorization"}
        listed = map(self._resolved, [*item.get("parameters", []), *source.get("parameters", [])])
        parameters, joined = [], []
        for (location, name), each in {(each["in"], each["name"]): each for each in listed}.items():
            required = bool(each.get("required")) or location == "path"
            if location == "cookie":
                if required:
                    raise _Unsupported(f"It needs the cookie {name}, and tools send no cookies.")
            elif location == "path" or name.lower() not in preset:
                schema = self._schema(each.get("schema", {"type": "string"}))
                style = _query_style(each, schema) if location == "query" else ""
                if style == "unsupported":
                    if required:
                        raise _Unsupported(
                            f"It needs {name} in the query, in a style that tools cannot send."
                        )
                    continue
                if style == "commas":  # A list that the URL itself names is joined by commas.
                    joined.append(f"{quote(name)}={{{name}}}")
                parameters.append(_parameter(name, location, required, schema, each.get("description")))
        body, headers = self._body(self._resolved(source.get("requestBody", {})), parameters)
        url = self._server(source, item) + path
        if joined:
            url += ("&" if "?" in url else "?") + "&".join(joined)
        return {"url": url, "method": method, "parameters": parameters + body, "headers": headers, **secrets}

    def _server(self, *levels: dict[str, Any]) -> str:
        server: dict[str, Any] = next(
            (level["servers"][0] for level in (*levels, self.document) if level.get("servers")), {}
        )
        url, base = server.get("url", ""), self.base_url.rstrip("/")
        if base and "://" in url:
            return base
        url = PLACEHOLDER.sub(lambda m: _scalar(server["variables"][m[1]]["default"]), url)
        if "://" in url:
            return base or url.rstrip("/")
        if not base:
            raise _Unsupported("The file does not say which server it is for. Give a base URL.")
        path = urlsplit(urljoin("https://host/", url)).path.rstrip("/")
        return base.removesuffix(path) + path  # The base URL may have been given with it.

    def _secrets(self, source: dict[str, Any]) -> dict[str, list[str]]:
        secrets: dict[str, list[str]] = {"secret_headers": [], "secret_query": []}
        for name in next(filter(None, source.get("security", self.document.get("security", []))), {}):
            scheme = self._resolved(self.document["components"]["securitySchemes"][name])
            place = scheme["in"] if scheme["type"] == "apiKey" else None
            sent_as = {None: "Authorization", "cookie": "Cookie"}.get(place) or scheme["name"]
            secrets["secret_query" if place == "query" else "secret_headers"].append(sent_as)
        return secrets

    def _body(
        self, body: dict[str, Any], others: list[dict[str, Any]]
    ) -> tuple[list[dict[str, Any]], dict[str, str]]:
        content, required = body.get("content", {}), bool(body.get("required"))
        media_type = next(
            (t for end in ("json", "urlencoded") for t in content if t.split(";")[0].endswith(end)), ""
        )
        if not media_type:
            if required:
                raise _Unsupported(
                    f"Its body is {', '.join(content)}. Only JSON and plain forms are supported."
                )
            return [], {}
        schema = self._schema(content[media_type].get("schema", {}))
        fields, is_form = schema.get("properties", {}), "urlencoded" in media_type
        usual = is_form or media_type.startswith("application/json")
        headers = {} if usual else {"Content-Type": media_type}
        taken = {identifier(parameter["name"]) for parameter in others}
        flat = fields and not schema.keys() & {"allOf", "anyOf"} and taken.isdisjoint(map(identifier, fields))
        if not (is_form or flat):
            return [_parameter("body", "body", required, schema, body.get("description"))], headers
        location, needed = "form" if is_form else "json", schema.get("required", [])
        return [_parameter(name, location, name in needed, each) for name, each in fields.items()], headers

    def _resolved(self, node: Any) -> Any:
        self._count()
        if not isinstance(node, dict) or "$ref" not in node:
            return node
        if not (reference := node["$ref"]).startswith("#/"):
            raise _Unsupported(f"It refers to another file ({reference}). Bundle the files into one first.")
        keys = [unquote(key).replace("~1", "/").replace("~0", "~") for key in reference[2:].split("/")]
        try:
            target = reduce(
                lambda at, key: at[int(key) if isinstance(at, list) else key], keys, self.document
            )
        except LookupError:
            raise _Unsupported(f"It refers to {reference}, which is not in the file.") from None
        return self._resolved(target)

    def _schema(self, node: Any, within: tuple[int, ...] = ()) -> dict[str, Any]:
        """As plain JSON Schema. Where a schema contains itself, anything is accepted."""
        node = self._resolved(node)
        if not isinstance(node, dict) or id(node) in within:
            return {}
        within = (*within, id(node))
        schema = {key: self._copied(value) for key, value in node.items() if key in CONSTRAINTS}
        for key, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
            if key in node and node[key] is not False:
                schema[key] = schema.pop(bound) if node[key] is True else self._copied(node[key])
        for key in ("allOf", "anyOf", "oneOf"):
            if key in node:  # Loosened parts may overlap, which oneOf would refuse.
                schema[key.replace("oneOf", "anyOf")] = [self._schema(part, within) for part in node[key]]
        for key in ("items", "additionalProperties"):
            if isinstance(node.get(key), dict):
                schema[key] = self._schema(node[key], within)
        if "properties" in node:
            given = {name: part for name, part in node["properties"].items() if isinstance(part, dict)}
            ours = [name for name, part in given.items() if not self._resolved(part).get("readOnly")]
            schema["properties"] = {str(name): self._schema(given[name], within) for name in ours}
            schema["required"] = [name for name in schema.get("required", []) if name in ours]
        if node.get("nullable") and isinstance(schema.get("type"), str):
            schema["type"] = [schema["type"], "null"]
        return schema

    def _copied(self, value: Any) -> Any:
        if isinstance(value, dict):
            self._count()
            return {key: self._copied(item) for key, item in value.items()}
        if isinstance(value, list):
            self._count(1 + len(value) // 10)
            return [self._copied(item) for item in value]
        return value

    def _count(self, parts: int = 1) -> None:
        self.parts += parts
        if self.parts > self.limit:
            raise _Unsupported("Its schemas are too large to show to a model.")


def _parameter(
    name: str, location: str, required: bool, schema: dict[str, Any], about: Any = ""
) -> dict[str, Any]:
    own = schema.pop("description", "")
    simple = schema.keys() == {"type"} and isinstance(schema["type"], str) and schema["type"] != "null"
    typed = schema if simple else {"json_schema": json.dumps(schema, ensure_ascii=False)}
    return {
        "name": name,
        "location": location,
        "required": required,
        "description": _scalar(about or own),
        **typed,
    }
