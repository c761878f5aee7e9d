"""The operations of a file, each as the configuration of an HTTP tool or with the reason why not."""

import json
import re
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urljoin, urlsplit

import pydantic

from codeact_app.columns import distinct
from codeact_app.errors import Invalid
from codeact_app.tools import http
from codeact_app.tools.http.operation import PLACEHOLDER
from codeact_app.tools.kind import BadSetting
from codeact_app.tools.openapi import swagger
from codeact_app.tools.openapi.arguments import Arguments
from codeact_app.tools.openapi.document import Document, Unsupported, prose, scalar
from codeact_app.tools.openapi.schemas import Schemas
from codeact_app.tools.parameters import THOROUGH, identifier

METHODS = ("get", "head", "post", "put", "patch", "delete", "options", "trace")
MAX_PARAMETERS = 500
MAX_DESCRIPTION_CHARS = 2000
MAX_TOTAL_CHARS = 200_000_000  # References and YAML aliases multiply, so a small file can describe far more.
MAX_NAME_CHARS = 50  # Leaves room for a prefix and a number within a tool's 64.
_FAULTS = (AttributeError, LookupError, TypeError, ValueError, RecursionError)
_MALFORMED = "Its description does not follow OpenAPI."


@dataclass(frozen=True)
class Operation:
    name: str
    method: str
    path: str
    description: str
    config: dict[str, Any] = field(default_factory=dict)
    problem: str = ""  # Why it cannot be imported.
    left_out: list[str] = field(default_factory=list)  # Optional parts that its tool cannot send.


@dataclass(frozen=True)
class Api:
    name: str  # From the file's title.
    token_url: str  # If the file offers OAuth 2 client credentials.
    operations: list[Operation]


def read(data: bytes, base_url: str = "", only_paths: tuple[str, ...] = ("",), most: int = 50_000) -> Api:
    """`base_url` replaces the file's server, or goes before a relative one. Raises Invalid."""
    reader = _Reader(Document(data), base_url.strip())
    paths = [(str(path), item) for path, item in reader.root["paths"].items() if str(path).startswith("/")]
    listed = [each for path, item in paths for each in reader.listed(path, item)]
    if (count := sum(each.path.startswith(only_paths) for each, _ in listed)) > most:
        raise Invalid(f"Of these {count:,} operations, one import takes {most:,}. Name the paths to take.")
    # Named before any is left out, so that an operation's name does not depend on the choice of paths.
    names = distinct([each.name for each, _ in listed])
    operations = [
        reader.completed(replace(each, name=name), item)
        for (each, item), name in zip(listed, names, strict=True)
        if each.path.startswith(only_paths)
    ]
    info = reader.root.get("info")
    title = scalar(info.get("title")) if isinstance(info, dict) else ""
    first_word = re.search("[a-z][a-z0-9]{0,30}", title.lower())
    return Api(first_word[0] if first_word else "api", reader.token_url, operations)


def _name(label: str) -> str:
    """A long name loses its middle, as its end says most about what it does."""
    name = identifier(re.sub("(?<=[a-z0-9])(?=[A-Z])", "_", label).lower())
    return name if len(name) <= MAX_NAME_CHARS else f"{name[:15]}_{name[16 - MAX_NAME_CHARS :]}"


class _Reader:
    def __init__(self, document: Document, base_url: str) -> None:
        self.document = document
        self.root = document.root
        self.schemas = Schemas(document)
        self.base_url = base_url
        self.token_url = ""
        self.room = MAX_TOTAL_CHARS

    def listed(self, path: str, item: Any) -> list[tuple[Operation, Any]]:
        try:
            item = self.document.resolved(item)
        except (Unsupported, *_FAULTS) as error:
            problem = str(error) if isinstance(error, Unsupported) else _MALFORMED
            return [(Operation(_name(path), "", path, "", problem=problem), None)]
        found = []
        for method in (
            each for each in METHODS if isinstance(item, dict) and isinstance(item.get(each), dict)
        ):
            label = scalar(item[method].get("operationId"))
            name = _name(label if re.search("[A-Za-z]", label) else f"{method} {path}")
            summary, details = (
                prose(item[method].get(key), MAX_DESCRIPTION_CHARS) for key in ("summary", "description")
            )
            about = f"{summary.rstrip('.')}.\n{details}" if summary and details else summary or details
            found.append((Operation(name, method.upper(), path, about), item))
        return found

    def completed(self, operation: Operation, item: Any) -> Operation:
        if operation.problem:
            return operation
        try:
            settings, left_out = self._settings(operation.path, item, operation.method.lower())
            http.KIND.check(config := http.Config.model_validate(settings, context=THOROUGH))
            return replace(operation, config=config.model_dump(exclude_defaults=True), left_out=left_out)
        except (Unsupported, BadSetting) as error:
            return replace(operation, problem=str(error))
        except pydantic.ValidationError as error:
            return replace(operation, problem=error.errors()[0]["msg"].removeprefix("Value error, "))
        except _FAULTS:
            return replace(operation, problem=_MALFORMED)

    def _settings(self, path: str, item: dict[str, Any], method: str) -> tuple[dict[str, Any], list[str]]:
        if method in ("options", "trace"):
            raise Unsupported(f"Tools do not send {method.upper()} requests.")
        source = item[method]
        given = [*item.get("parameters", []), *source.get("parameters", [])]
        if len(given) > MAX_PARAMETERS or self.room < 0:
            raise Unsupported("It, or the file, is too large. Import only some of the paths.")
        listed = list(
            {(each["in"], each["name"]): each for each in map(self.document.resolved, given)}.values()
        )
        if self.document.is_swagger:
            source = swagger.operation(self.document, source, listed)
            listed = source["parameters"]
        secrets = self._secrets(source)
        arguments = Arguments(
            self.document, self.schemas, [name for each in secrets.values() for name in each]
        )
        for each in listed:
            arguments.add_parameter(each)
        arguments.add_body(self.document.resolved(source.get("requestBody", {})), method)
        settings = {
            "url": self._server(source, item) + path.partition("#")[0],
            "method": method,
            "parameters": arguments.parameters(),
            "headers": arguments.headers,
            **secrets,
            **self._result(source, method),
        }
        self.room -= len(str(settings))
        return settings, arguments.left_out

    def _result(self, source: dict[str, Any], method: str) -> dict[str, Any]:
        """The reply's shape, if all successful replies have the same. A fault here costs only that."""
        try:
            given = source.get("responses", {}).items()
            replies = [self.document.resolved(each) for status, each in given if str(status).startswith("2")]
            shapes = {json.dumps(self._reply_schema(reply), ensure_ascii=False) for reply in replies}
            has_link = any(name.lower() == "link" for reply in replies for name in reply.get("headers", ()))
        except (Unsupported, *_FAULTS):
            return {}
        shape = shapes.pop() if len(shapes) == 1 else "{}"
        return {"returns": "" if shape == "{}" else shape, "paged": has_link and method == "get"}

    def _reply_schema(self, reply: dict[str, Any]) -> dict[str, Any]:
        media = [each for kind, each in reply.get("content", {}).items() if "json" in kind]
        return self.schemas.for_result(media[0].get("schema", {})) if media else {}

    def _server(self, *levels: dict[str, Any]) -> str:
        top = {"servers": swagger.servers(self.root)} if self.document.is_swagger else self.root
        server: dict[str, Any] = next(
            (each["servers"][0] for each in (*levels, top) if each.get("servers")), {}
        )
        url, base = server.get("url", ""), self.base_url.rstrip("/")
        if base and "://" in url:
            return base
        url = PLACEHOLDER.sub(lambda m: scalar(server["variables"][m[1]]["default"]), url)
        if "://" in url:
            return base or url.rstrip("/")
        if not base:
            raise Unsupported("The file does not say which server it is for. Give a base URL.")
        path = urlsplit(urljoin("https://host/", url)).path.rstrip("/")
        return base.removesuffix(path) + path  # The base URL may have been given with it.

    def _secrets(self, source: dict[str, Any]) -> dict[str, list[str]]:
        secrets: dict[str, list[str]] = {"secret_headers": [], "secret_query": []}
        for name in next(filter(None, source.get("security", self.root.get("security", []))), {}):
            scheme = self._scheme(name)
            self.token_url = self.token_url or scalar(
                scheme.get("flows", {}).get("clientCredentials", {}).get("tokenUrl")
            )
            place = scheme["in"] if scheme["type"] == "apiKey" else None
            sent_as = {None: "Authorization", "cookie": "Cookie"}.get(place) or scheme["name"]
            secrets["secret_query" if place == "query" else "secret_headers"].append(sent_as)
        return secrets

    def _scheme(self, name: str) -> dict[str, Any]:
        if self.document.is_swagger:
            return swagger.security_scheme(self.root["securityDefinitions"][name])
        return self.document.resolved(self.root["components"]["securitySchemes"][name])
