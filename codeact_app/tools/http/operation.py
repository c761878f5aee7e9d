"""One HTTP operation: a fixed method and URL template, filled from typed arguments."""

import json
import re
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

from agent_framework import FunctionTool

from codeact_app.monty.errors import ToolError, tool_error
from codeact_app.monty.execution.current_call import report_outcome
from codeact_app.tools import origins
from codeact_app.tools.http import paging, styles
from codeact_app.tools.http.config import Config, Parameter
from codeact_app.tools.kind import BadSetting, SchemaFunction
from codeact_app.tools.parameters import check_distinct, input_schema

if TYPE_CHECKING:
    from codeact_app.tools.http.sender import Sender

PLACEHOLDER = re.compile(r"\{([^{}/?&]+)\}")
BODIES = {"json", "form", "multipart", "body"}
Given = list[tuple[Parameter, Any]]  # The parameters that a call has values for.


def _parameters(config: Config) -> list[Parameter]:
    """Each with its real location. All that the URL names are in `path`, its query included."""
    in_url = dict.fromkeys(PLACEHOLDER.findall(config.url))
    in_query = dict.fromkeys(PLACEHOLDER.findall(config.url.partition("?")[2]))
    usual = "json" if config.method in ("POST", "PUT", "PATCH") else "query"

    def placed(parameter: Parameter) -> Parameter:
        if parameter.name in {"auto": in_url, "query": in_query}.get(parameter.location, ()):
            return parameter.model_copy(update={"location": "path"})
        return parameter.model_copy(update={"location": usual}) if parameter.location == "auto" else parameter

    listed = [placed(parameter) for parameter in config.parameters]
    declared = {parameter.name for parameter in listed if parameter.location == "path"}
    return [Parameter(name=name, location="path") for name in in_url if name not in declared] + listed


def check(config: Config) -> None:
    if config.methods != ["GET"]:
        raise BadSetting("methods", "methods is for a general fetch. With a URL, set method.")
    if re.search(r"[{}#\s]", PLACEHOLDER.sub("", config.url)):
        raise BadSetting("url", "The URL may hold no space or #, and braces only as {name}.")
    parameters = _parameters(config)
    check_distinct(parameters)
    if config.paged and (config.method != "GET" or any(p.argument == paging.ARGUMENT for p in parameters)):
        raise BadSetting("paged", f"Paging is for a GET that has no parameter named {paging.ARGUMENT}.")
    origins.check_header_names("parameters", (each.name for each in parameters if each.location == "header"))
    fixed = {
        name.lower()
        for name in (*config.headers, *config.secret_headers, *config.secret_query, config.idempotency_header)
    }
    for parameter in parameters:
        name, placeholder = parameter.name, f"{{{parameter.name}}}"
        if parameter.location == "path" and placeholder not in config.url:
            raise BadSetting("parameters", f"{name} is sent in the path, but the URL has no {placeholder}.")
        if (
            parameter.location == "path"
            and not parameter.required
            and placeholder in config.url.partition("?")[0]
        ):
            raise BadSetting("parameters", f"{name} is part of the path, so it must be required.")
        if parameter.location in ("header", "query") and name.lower() in fixed:
            raise BadSetting("parameters", f"{name} is already set by the tool, so scripts cannot set it.")
    bodies = [parameter.location for parameter in parameters if parameter.location in BODIES]
    if bodies and config.method in ("GET", "HEAD"):
        raise BadSetting("parameters", f"A {config.method} request has no body. Send these in the query.")
    if len(set(bodies)) > 1 or bodies.count("body") > 1:
        raise BadSetting(
            "parameters", "A request has one body: JSON fields, form fields, or a single `body`."
        )


def function(name: str, config: Config, sender: "Sender") -> FunctionTool:
    parameters = _parameters(config)

    async def call(**arguments: Any) -> Any:
        given = [(each, arguments[each.argument]) for each in parameters if each.argument in arguments]
        url = _url(config.url, given)
        next_page = arguments.get(paging.ARGUMENT) if config.paged else None
        address = paging.address_of(next_page, url) if next_page else url
        reply = await sender.send(
            config.method, address, _joined(given, "header"), **_body(parameters, given)
        )
        if not 200 <= reply.status < 300:
            said = reply.body.decode(errors="replace") if isinstance(reply.body, bytes) else reply.body or ""
            raise tool_error(
                reply.outcome, f"The server answered {reply.status}. {styles.as_text(said)}".strip()
            )
        report_outcome(reply.outcome)
        if config.paged:
            return {"body": reply.body, paging.ARGUMENT: paging.signed(reply.next_page, url)}
        return reply.body

    schema, returns = input_schema(parameters), json.loads(config.returns or "{}")
    if config.paged:
        schema["properties"][paging.ARGUMENT] = paging.SCHEMA
        returns = paging.result_schema(returns)
    return SchemaFunction(
        name=name,
        description=f"{config.method} {config.url.partition('?')[0]}",
        func=call,
        input_model=schema,
        additional_properties={"return_schema": returns},
    )


def _pairs(given: Given, location: str) -> list[tuple[str, str]]:
    own_names = {each.name for each, _ in given if each.location == location}
    found = []
    for each, value in ((each, value) for each, value in given if each.location == location):
        written = list(styles.pairs(each.name, value, each.style))
        # Otherwise an object could overrule an argument that a person or a policy has looked at.
        if clash := own_names.intersection(name for name, _ in written) - {each.name}:
            raise ToolError(f"{each.argument} cannot hold the key {min(clash)}, which is another argument.")
        found += written
    return found


def _joined(given: Given, location: str) -> dict[str, str]:
    """Where a name can stand only once, the items of a list are joined by commas."""
    texts: dict[str, list[str]] = {}
    for name, text in _pairs(given, location):
        texts.setdefault(name, []).append(text)
    return {name: ",".join(items) for name, items in texts.items()}


def _body(parameters: list[Parameter], given: Given) -> dict[str, Any]:
    """As the keywords of an httpx2 request."""
    location = next((each.location for each in parameters if each.location in BODIES), None)
    here = [(each, value) for each, value in given if each.location == location]
    if location == "json":
        return {"json": {each.name: value for each, value in here}}
    if not here:
        return {}
    if location == "body":
        each, value = here[0]
        return {"content": styles.as_bytes(each.argument, value)} if each.type == "bytes" else {"json": value}
    if location == "form":
        form: dict[str, list[str]] = {}
        for name, text in _pairs(here, "form"):
            form.setdefault(name, []).append(text)
        return {"data": form}
    files = [(p.name, (p.name, styles.as_bytes(p.argument, value))) for p, value in here if p.type == "bytes"]
    fields = _pairs([(each, value) for each, value in here if each.type != "bytes"], "multipart")
    return {"files": [*((name, (None, text.encode())) for name, text in fields), *files]}


def _url(template: str, given: Given) -> str:
    values = _joined(given, "path")
    with_slashes = {each.name for each, _ in given if each.style == "slashes"}
    path, _, fixed_query = template.partition("?")
    for name in PLACEHOLDER.findall(path):
        value = values.get(name, "")
        for segment in value.split("/") if name in with_slashes else [value]:
            # Escaping is not enough: many servers decode %2F and %2E before they route.
            if not segment.strip(". ") or re.search(r"[/\\]|%(25)*(2f|5c|2e)", segment, re.I):
                subject = f"Each part of {name}" if name in with_slashes else name
                raise ToolError(
                    f"{subject} is one segment of a URL's path: it cannot be empty or dots, or hold / or \\."
                )

    def filled(text: str) -> str:
        return PLACEHOLDER.sub(lambda m: quote(values[m[1]], safe="/" if m[1] in with_slashes else ""), text)

    pairs = [
        filled(pair) for pair in fixed_query.split("&") if values.keys() >= set(PLACEHOLDER.findall(pair))
    ]
    query = _pairs(given, "query")
    if fixed := {pair.partition("=")[0] for pair in pairs} & {name for name, _ in query} - {
        e.name for e, _ in given
    }:
        raise ToolError(f"{min(fixed)} is already set by the tool, so scripts cannot set it.")
    joined = "&".join(filter(None, [*pairs, urlencode(query)]))
    return f"{filled(path)}?{joined}" if joined else filled(path)
