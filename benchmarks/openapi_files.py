"""How much of a published OpenAPI file imports, and whether what its tools send is what the file describes.

Each tool is called against a loopback server, once with its required arguments and once with all of them, on
values made from the file. openapi-core, which is not a dependency of the project, judges the requests:

    pip install openapi-core qs-codec
    python -m benchmarks.openapi_files api.github.com.json stripe.com.json graph.json

With EVERY=5 in the environment, only every fifth tool is called.
"""

import asyncio
import json
import os
import string
import sys
from collections import Counter
from functools import cache
from pathlib import Path
from random import Random
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import django
from hypothesis import find, strategies

FORMATS = {
    "date-time": "2026-01-02T03:04:05Z",
    "date": "2026-01-02",
    "time": "03:04:05Z",
    "duration": "P1D",
    "uuid": "7c9e6679-7425-40de-944b-e07fc1f90ae7",
    "uri": "https://example.com/a",
    "email": "a@example.com",
    "base64url": "YWJj",
}
FORM = "application/x-www-form-urlencoded"


@cache
def matching(pattern: str, least: int) -> str:
    texts = strategies.from_regex(pattern, alphabet=string.printable[:95])
    return find(texts, lambda text: len(text) >= least and text.strip(".") != "", random=Random(0))


class File:
    def __init__(self, path: Path) -> None:
        self.data = path.read_bytes()
        self.root = json.loads(self.data)
        # GitHub marks some path parameters read-only, which no request could satisfy.
        for parameter in self.root["components"].get("parameters", {}).values():
            if parameter["in"] == "path":
                parameter["schema"] = {**self.resolved(parameter["schema"]), "readOnly": False}

    def resolved(self, node: Any) -> Any:
        while "$ref" in node:
            reference, node = node["$ref"], self.root
            for key in reference.split("/")[1:]:
                node = node[key.replace("~1", "/").replace("~0", "~")]
        return node

    def sample(self, schema: Any, optional_levels: int) -> Any:
        """A value for a schema of the file itself, so that a fault in our reading of it cannot hide."""
        schema = self.resolved(schema)
        if "enum" in schema:
            return schema["enum"][0]
        parts = [*schema.get("allOf", ()), *(schema.get("anyOf") or schema.get("oneOf") or ())[:1]]
        if parts and "properties" not in schema and not all(self.is_object(part) for part in parts):
            return self.sample(parts[0], optional_levels)
        if parts or self.is_object(schema):
            fields, required = self.fields(schema)
            required |= set(list(fields)[: schema.get("minProperties", 0)])
            rivals = {name for part in schema.get("oneOf", ())[1:] for name in self.fields(part)[1]}
            wanted = [
                name for name in fields if name in required or (optional_levels > 0 and name not in rivals)
            ]
            return {name: self.sample(fields[name], optional_levels - 1) for name in wanted}
        if schema.get("type") == "array":
            return [self.sample(schema.get("items", {}), optional_levels)] * max(1, schema.get("minItems", 1))
        if schema.get("type") in ("integer", "number"):
            return max(1, int(schema.get("minimum", 1)))
        if schema.get("type") == "boolean":
            return True
        if "pattern" in schema and schema.get("format") not in FORMATS:
            return matching(schema["pattern"], schema.get("minLength", 1))
        text = "a b&é".ljust(schema.get("minLength", 0), "a")[: schema.get("maxLength")]
        return FORMATS.get(schema.get("format"), text)

    def is_object(self, schema: Any) -> bool:
        schema = self.resolved(schema)
        return schema.get("type") == "object" or bool(schema.keys() & {"properties", "required", "allOf"})

    def fields(self, schema: Any) -> tuple[dict[str, Any], set[str]]:
        schema = self.resolved(schema)
        own = schema.get("properties", {}).items()
        fields = {name: part for name, part in own if not self.resolved(part).get("readOnly")}
        required = set(schema.get("required", ()))
        for part in [*schema.get("allOf", ()), *(schema.get("anyOf") or schema.get("oneOf") or ())[:1]]:
            more, needed = self.fields(part)
            fields, required = more | fields, required | needed
        return fields, required

    def values(self, operation: Any, everything: bool) -> dict[tuple[str, str], Any]:
        """By location and name. The body's location is "body"."""
        item = self.root["paths"][operation.path]
        source = item[operation.method.lower()]
        values = {
            (each["in"], each["name"]): self.sample(each.get("schema", {}), int(everything))
            for each in map(self.resolved, [*item.get("parameters", ()), *source.get("parameters", ())])
            if everything or each.get("required")
        }
        values |= {key: "a b" for key, value in values.items() if key[0] == "header" and "é" in str(value)}
        body = self.resolved(source.get("requestBody", {}))
        if body and operation.method != "GET":
            media = next(iter(body["content"].values()))
            values["body", "body"] = self.sample(media.get("schema", {}), int(everything))
        return values


def arguments_for(config: Any, values: dict[tuple[str, str], Any]) -> dict[str, Any]:
    body = values.get(("body", "body"))
    fields = {
        (place, name): value
        for name, value in (body.items() if isinstance(body, dict) else ())
        for place in ("json", "form", "multipart")
    }
    known = values | fields
    return {
        each.argument: known[each.location, each.name]
        for each in config.parameters
        if (each.location, each.name) in known
    }


def as_texts(value: Any) -> Any:
    """What is left of a value in a form: only texts, and nothing of an empty list or object."""
    if isinstance(value, dict):
        return {key: text for key, item in value.items() if (text := as_texts(item)) not in ([], {})}
    if isinstance(value, list):
        return [text for item in value if (text := as_texts(item)) not in ([], {})]
    return value if isinstance(value, str) else json.dumps(value)


def nested_faults(file: File, schema: Any, meant: Any, decoded: Any) -> list[str]:
    """openapi-core cannot read `deepObject` lists, so a port of `qs` reads them back instead."""
    from openapi_schema_validator import OAS30Validator

    validator = OAS30Validator({**file.resolved(schema), "components": file.root["components"]})
    faults = [error.message for error in validator.iter_errors(meant)]
    return faults + [f"read back as {decoded}"] * ((decoded or None) != (as_texts(meant) or None))


def faults_of(file: File, operation: Any, values: dict[Any, Any], web: Any) -> list[str]:
    from jsonschema_path import SchemaPath
    from openapi_core import V30RequestValidator
    from openapi_core.testing import MockRequest
    from qs_codec import DecodeOptions, decode
    from werkzeug.datastructures import MultiDict

    sent, body, item = web.requests.pop(), web.bodies.pop(), file.root["paths"][operation.path]
    source, target, faults = dict(item[operation.method.lower()]), urlsplit(sent["target"]), []
    listed = list(map(file.resolved, source.get("parameters", ())))
    source.update(
        servers=[{"url": web.url}], parameters=[each for each in listed if each.get("style") != "deepObject"]
    )
    for each in listed:
        if each.get("style") == "deepObject" and ("query", each["name"]) in values:
            decoded = decode(target.query, DecodeOptions(depth=20)).get(each["name"])
            faults += nested_faults(file, each["schema"], values["query", each["name"]], decoded)
    for kind, media in file.resolved(source.get("requestBody", {})).get("content", {}).items():
        if kind == FORM and media.get("encoding"):
            del source["requestBody"]
            decoded = decode(body.decode(), DecodeOptions(depth=20))
            faults += nested_faults(file, media["schema"], values.get(("body", "body"), {}), decoded)
            faults += ["not sent as a form"] * (bool(body) and sent["headers"]["content-type"] != FORM)
    # One path at a time, since the validator's search through thousands of them takes seconds.
    paths = {operation.path: {**item, operation.method.lower(): source}}
    spec = SchemaPath.from_dict({**file.root, "servers": [{"url": web.url}], "paths": paths})
    request = MockRequest(
        web.url,
        sent["method"],
        unquote(target.path),
        args=MultiDict(parse_qsl(target.query, keep_blank_values=True)),
        headers=sent["headers"],
        data=body or None,
        content_type=sent["headers"].get("content-type", "application/json"),
    )
    return faults + [
        str(error.__cause__ or error) for error in V30RequestValidator(spec).iter_errors(request)
    ]


async def measure(path: Path, every: int) -> None:
    from codeact_app import tools
    from codeact_app.monty import ToolError
    from tests.tools.rows import row
    from tests.tools.web_server import WebServer

    file, counts = File(path), Counter[str]()
    with WebServer() as web:
        operations = tools.openapi.read(file.data, web.url).operations
        usable = [each for each in operations if not each.problem]
        for operation in usable[::every]:
            tool = row("http", {"Authorization": "Bearer not-a-secret"}, **operation.config)
            for everything in (False, True):
                values = file.values(operation, everything)
                arguments = arguments_for(tools.KINDS["http"].Config(**tool.config), values)
                try:
                    await tools.try_call(tool, "it", arguments)
                    faults = faults_of(file, operation, values, web)
                    result = f"invalid: {faults[0]}" if faults else "valid"
                except ToolError as error:
                    result = f"not sent: {error}"
                counts[result.partition(":")[0]] += 1
                if result != "valid":
                    print(f"  {operation.method} {operation.path}: {result[-300:]}")
    print(f"{path.name}: {len(usable):,} of {len(operations):,} operations import. Requests: {dict(counts)}")


if __name__ == "__main__":
    os.environ.update(DJANGO_SETTINGS_MODULE="tests.settings", CODEACT_PRIVATE_HOSTS="127.0.0.1")
    django.setup()
    for name in sys.argv[1:]:
        asyncio.run(measure(Path(name), int(os.environ.get("EVERY", "1"))))
