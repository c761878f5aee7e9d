"""An operation's parameters and body, as the parameters of an HTTP tool."""

import json
import re
from collections import Counter
from typing import Any

from codeact_app.columns import distinct
from codeact_app.tools.openapi.document import Document, Unsupported, prose, scalar
from codeact_app.tools.openapi.schemas import Schema, Schemas
from codeact_app.tools.parameters import identifier

Parameter = dict[str, Any]
MAX_DESCRIPTION_CHARS = 600
_CREDENTIAL = re.compile(r"(x[-_])?((access|auth|api)[-_]?)?token|(x[-_])?api[-_]?key", re.IGNORECASE)
_ABOUT_SIGNING_IN = re.compile(r"authenticat|authori[sz]|credential|api.key", re.IGNORECASE)
_JOINED = {"form": "commas", "simple": "commas", "spaceDelimited": "spaces", "pipeDelimited": "pipes"}
_FORMS = {"application/x-www-form-urlencoded": "form", "multipart/form-data": "multipart"}


class Arguments:
    """`secret_names` are what the operation's security scheme sends; scripts never supply those."""

    def __init__(self, document: Document, schemas: Schemas, secret_names: list[str]) -> None:
        self._document = document
        self._schemas = schemas
        self._secret_names = {name.lower() for name in secret_names}
        self._parameters: list[Parameter] = []
        self.headers: dict[str, str] = {}
        self.left_out: list[str] = []  # Optional parts that the tool cannot send.

    def add_parameter(self, given: dict[str, Any]) -> None:
        name, location = str(given["name"]), given["in"]
        required = bool(given.get("required")) or location == "path"
        is_ignored = location == "header" and name.lower() in ("accept", "content-type", "authorization")
        if is_ignored or self._is_credential(name, location, given.get("description")):
            return
        media_type, media = next(iter(given.get("content", {}).items()), ("", given))
        schema = self._schemas.for_request(media.get("schema", {"type": "string"}))
        style = "json" if _is_json(media_type) else _style(given, schema, location)
        if location == "cookie" or style is None:
            what = (
                f"the cookie {name}" if location == "cookie" else f"{name} in the style {given.get('style')}"
            )
            self._cannot_send(what, required)
        else:
            self._add(name, location, required, schema, given.get("description"), style)

    def add_body(self, body: dict[str, Any], method: str) -> None:
        content = {
            kind.partition(";")[0].strip().lower(): v or {} for kind, v in body.get("content", {}).items()
        }
        if not content:
            return
        preferred = [kind for kind in content if _is_json(kind)] + [
            kind for kind in _FORMS if kind in content
        ]
        media_type = next(iter(preferred or content))
        media, required = content[media_type], bool(body.get("required"))
        schema = self._schemas.for_request(media.get("schema", {}))
        if media_type == "*/*" and schema.get("type", "string") != "string":
            media_type = "application/json"
        if method in ("get", "head"):
            if required or schema.get("properties"):
                self._cannot_send(f"a body in a {method.upper()} request", required)
        elif media_type in _FORMS:
            self._add_form(_FORMS[media_type], schema, media.get("encoding", {}), required)
        elif _is_json(media_type):
            self._add_json(media_type, schema, body)
        else:
            self.headers["Content-Type"] = "application/octet-stream" if "*" in media_type else media_type
            about = f"The whole body, as {media_type}. {scalar(body.get('description'))}"
            self._add("body", "body", required, {"type": "bytes"}, about)

    def parameters(self) -> list[Parameter]:
        """Those whose names would be the same in Python get names that tell them apart."""
        counts = Counter(identifier(each["name"]) for each in self._parameters)
        names = distinct([_telling_name(each, counts) for each in self._parameters])
        return [
            each if name == identifier(each["name"]) else {**each, "script_name": name}
            for each, name in zip(self._parameters, names, strict=True)
        ]

    def _add_json(self, media_type: str, schema: Schema, body: dict[str, Any]) -> None:
        if media_type != "application/json" and "*" not in media_type:
            self.headers["Content-Type"] = media_type
        fields, needed = schema.get("properties", {}), schema.get("required", [])
        taken = {identifier(each["name"]) for each in self._parameters}
        if fields and "anyOf" not in schema and taken.isdisjoint(map(identifier, fields)):
            for name, field in fields.items():
                self._add(name, "json", name in needed, field)
        else:
            self._add("body", "body", bool(body.get("required")), schema, body.get("description"))

    def _add_form(self, location: str, schema: Schema, encodings: dict[str, Any], required: bool) -> None:
        if "properties" not in schema:
            self._cannot_send("a form whose fields the file does not name", required)
        for name, field in schema.get("properties", {}).items():
            encoding, needed = encodings.get(name, {}), name in schema.get("required", ())
            style = _style(encoding, field, location) if encoding.keys() & {"style", "explode"} else "auto"
            if self._is_credential(name, location, field.get("description")):
                continue
            if location == "multipart" and field.get("items", {}).get("format") == "binary":
                self._cannot_send(f"several files as {name}", needed)
            elif location == "multipart" and field.get("format") == "binary":
                self._add(name, location, needed, {"type": "bytes"}, field.get("description"))
            elif style is None:
                self._cannot_send(f"{name} in the style {encoding['style']}", needed)
            else:
                self._add(name, location, needed, field, style="json" if _says_json(encoding) else style)

    def _is_credential(self, name: str, location: str, description: Any) -> bool:
        if location in ("header", "query") and name.lower() in self._secret_names:
            return True
        may_be = bool(self._secret_names) and location != "path" and bool(_CREDENTIAL.fullmatch(name))
        return may_be and (location == "header" or bool(_ABOUT_SIGNING_IN.search(scalar(description))))

    def _cannot_send(self, what: str, required: bool) -> None:
        if required:
            raise Unsupported(f"It needs {what}, which tools cannot send.")
        self.left_out.append(what)

    def _add(
        self, name: str, location: str, required: bool, schema: Schema, about: Any = "", style: str = "auto"
    ) -> None:
        rest = {key: value for key, value in schema.items() if key != "description"}
        simple = rest.keys() == {"type"} and isinstance(rest["type"], str) and rest["type"] != "null"
        self._parameters.append(
            {
                "name": name,
                "location": location,
                "required": required,
                "style": style,
                "description": prose(about or schema.get("description"), MAX_DESCRIPTION_CHARS),
                **(rest if simple else {"json_schema": json.dumps(rest, ensure_ascii=False)}),
            }
        )


def _is_json(media_type: str) -> bool:
    return media_type.endswith(("/json", "+json"))


def _says_json(encoding: dict[str, Any]) -> bool:
    return "style" not in encoding and _is_json(encoding.get("contentType", ""))


def _kinds(schema: Schema) -> set[str]:
    stated = schema.get("type", "object" if "properties" in schema else [])
    own = {stated} if isinstance(stated, str) else set(stated)
    return own.union(*map(_kinds, schema.get("anyOf", ())))


def _style(given: dict[str, Any], schema: Schema, location: str) -> str | None:
    """The tool's name for how the file has a value written, or None if it has none."""
    style = given.get("style", "simple" if location in ("path", "header") else "form")
    exploded, kinds = given.get("explode", style == "form"), _kinds(schema)
    if style == "deepObject":
        return "brackets"
    if style not in _JOINED or (style == "simple" and exploded and "object" in kinds):
        return None
    if not kinds & {"array", "object"}:
        spans_segments = given.get("x-multi-segment") or given.get("x-ms-skip-url-encoding")
        return "slashes" if location == "path" and spans_segments else "auto"
    if style == "simple" or not exploded:
        return _JOINED[style]
    return "fields" if "object" in kinds else "auto"


def _telling_name(parameter: Parameter, counts: Counter[str]) -> str:
    name, plain = parameter["name"], identifier(parameter["name"])
    if counts[plain] == 1 or parameter["location"] == "path":
        return plain
    return identifier(name.replace("<", "_below").replace(">", "_above"))
