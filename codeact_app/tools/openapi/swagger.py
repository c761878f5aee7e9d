"""The parts of a Swagger 2 file, restated as OpenAPI 3 has them. Schemas and references need no change."""

from typing import Any

from codeact_app.tools.openapi.document import Document

_STYLES = {"csv": "form", "ssv": "spaceDelimited", "pipes": "pipeDelimited", "multi": "form"}
_NOT_SCHEMA = ("name", "in", "required", "description")
_FORMS = ("application/x-www-form-urlencoded", "multipart/form-data")


def servers(root: dict[str, Any]) -> list[dict[str, str]]:
    scheme = "https" if "https" in root.get("schemes", ["https"]) else "http"
    return [{"url": (f"{scheme}://{root['host']}" if root.get("host") else "") + root.get("basePath", "")}]


def security_scheme(scheme: dict[str, Any]) -> dict[str, Any]:
    flows = {"clientCredentials": scheme} if scheme.get("flow") == "application" else {}
    return {**scheme, "flows": flows}


def operation(document: Document, source: dict[str, Any], listed: list[dict[str, Any]]) -> dict[str, Any]:
    """`listed` holds the parameters of both the path and the operation."""
    consumes = source.get("consumes") or document.root.get("consumes") or []
    restated = {
        **source,
        "parameters": [_parameter(each) for each in listed if each["in"] not in ("body", "formData")],
        "responses": {
            status: _response(document.resolved(each)) for status, each in source.get("responses", {}).items()
        },
    }
    for body in (each for each in listed if each["in"] == "body"):
        content = {kind: {"schema": body.get("schema", {})} for kind in consumes or ["application/json"]}
        restated["requestBody"] = {**body, "content": content}
    if fields := [_parameter(each) for each in listed if each["in"] == "formData"]:
        has_file = any(each["schema"].get("format") == "binary" for each in fields)
        schema = {
            "properties": {f["name"]: {**f["schema"], "description": f.get("description")} for f in fields},
            "required": [each["name"] for each in fields if each.get("required")],
        }
        media = {"schema": schema, "encoding": {each["name"]: each for each in fields}}
        kind = _FORMS[has_file or (_FORMS[1] in consumes and _FORMS[0] not in consumes)]
        restated["requestBody"] = {"required": bool(schema["required"]), "content": {kind: media}}
    return restated


def _parameter(given: dict[str, Any]) -> dict[str, Any]:
    schema = {key: value for key, value in given.items() if key not in _NOT_SCHEMA}
    if schema.get("type") == "file":
        schema = {"type": "string", "format": "binary"}
    if schema.get("type") != "array":
        return {**given, "schema": schema}
    joined = given.get("collectionFormat", "csv")
    return {**given, "schema": schema, "style": _STYLES.get(joined, joined), "explode": joined == "multi"}


def _response(given: Any) -> Any:
    if not isinstance(given, dict) or "schema" not in given:
        return given
    return {**given, "content": {"application/json": {"schema": given["schema"]}}}
