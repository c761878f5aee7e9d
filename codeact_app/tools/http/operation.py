"""One HTTP operation: a fixed method and URL template, filled from typed arguments."""

import json
import re
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

from agent_framework import FunctionTool

from codeact_app.monty.errors import ToolError, tool_error
from codeact_app.monty.execution.current_call import report_outcome
from codeact_app.tools import origins
from codeact_app.tools.http.config import Config, Parameter
from codeact_app.tools.kind import BadSetting
from codeact_app.tools.parameters import check_distinct, input_schema

if TYPE_CHECKING:
    from codeact_app.tools.http.sender import Sender

PLACEHOLDER = re.compile(r"\{([^{}/?&]+)\}")
BODIES = {"json", "form", "body"}


def _parameters(config: Config) -> list[Parameter]:
    """Each with its real location. All that the URL names are in `path`, its query included."""
    in_url = dict.fromkeys(PLACEHOLDER.findall(config.url))
    usual = "json" if config.method in ("POST", "PUT", "PATCH") else "query"

    def placed(parameter: Parameter) -> Parameter:
        if parameter.name in in_url and parameter.location in ("auto", "query"):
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
    origins.check_header_names("parameters", (each.name for each in parameters if each.location == "header"))
    fixed = {
        name.lower()
        for name in (*config.headers, *config.secret_headers, *config.secret_query, config.idempotency_header)
    }
    for parameter in parameters:
        name, placeholder = parameter.name, f"{{{parameter.name}}}"
        if parameter.location == "path" and placeholder not in config.url:
            raise BadSetting("parameters", f"{name} is sent in the path, but the URL has no {placeholder}.")
        if not parameter.required and placeholder in config.url.partition("?")[0]:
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
        def sent_in(location: str) -> dict[str, Any]:
            here = (each for each in parameters if each.location == location and each.argument in arguments)
            return {parameter.name: arguments[parameter.argument] for parameter in here}

        body: dict[str, Any] = {}
        if whole := sent_in("body"):
            body["json"] = next(iter(whole.values()))
        elif form := sent_in("form"):
            body["data"] = _fields(form)
        elif any(parameter.location == "json" for parameter in parameters):
            body["json"] = sent_in("json")
        headers = {header: ",".join(texts) for header, texts in _fields(sent_in("header")).items()}
        reply = await sender.send(
            config.method, _url(config.url, sent_in("path"), sent_in("query")), headers, **body
        )
        if not 200 <= reply.status < 300:
            said = reply.body.decode(errors="replace") if isinstance(reply.body, bytes) else reply.body or ""
            raise tool_error(reply.outcome, f"The server answered {reply.status}. {_text(said)}".strip())
        report_outcome(reply.outcome)
        return reply.body

    return FunctionTool(
        name=name,
        description=f"{config.method} {config.url.partition('?')[0]}",
        func=call,
        input_model=input_schema(parameters),
    )


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _fields(values: dict[str, Any]) -> dict[str, list[str]]:
    return {
        name: [_text(item) for item in (value if isinstance(value, list) else [value])]
        for name, value in values.items()
        if value is not None
    }


def _url(template: str, named: dict[str, Any], query: dict[str, Any]) -> str:
    values = {name: ",".join(texts) for name, texts in _fields(named).items()}
    path, _, fixed_query = template.partition("?")
    for name in PLACEHOLDER.findall(path):
        # Escaping is not enough: many servers decode %2F and %2E before they route.
        if not values.get(name, "").strip(". ") or re.search(r"[/\\]|%(25)*(2f|5c|2e)", values[name], re.I):
            raise ToolError(
                f"{name} is one segment of a URL's path: it cannot be empty or dots, or hold / or \\."
            )

    def filled(text: str) -> str:
        return PLACEHOLDER.sub(lambda match: quote(values[match[1]], safe=""), text)

    pairs = [
        filled(pair) for pair in fixed_query.split("&") if values.keys() >= set(PLACEHOLDER.findall(pair))
    ]
    joined = "&".join(filter(None, [*pairs, urlencode(_fields(query), doseq=True)]))
    return f"{filled(path)}?{joined}" if joined else filled(path)
