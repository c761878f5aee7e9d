"""The settings of an MCP server, with its enabled tools as they were when reviewed."""

import hashlib
import json

from django.conf import settings
from pydantic import Field

from codeact_app.tools import origins
from codeact_app.tools.kind import BadSetting, Strict
from codeact_app.tools.parameters import SchemaText, identifier


class ReviewedTool(Strict):
    """All that the model is told of one tool. If the server changes any of it, the tool is off."""

    name: str = Field(min_length=1)
    description: str = ""
    input_schema: SchemaText = '{"type": "object"}'
    output_schema: SchemaText = ""

    @property
    def fingerprint(self) -> str:
        schemas = [json.loads(text or "null") for text in (self.input_schema, self.output_schema)]
        return hashlib.sha256(
            json.dumps([self.name, self.description, schemas], sort_keys=True).encode()
        ).hexdigest()


class Config(Strict):
    url: str = Field(
        "", title="URL", description="A streamable-HTTP endpoint, such as https://example.com/mcp."
    )
    command: str = Field(
        "", title="Command", description="In place of a URL: a name from the server's CODEACT_MCP_COMMANDS."
    )
    headers: dict[str, str] = Field(
        {}, title="Headers", description="Sent with each request. Not for secrets."
    )
    secret_headers: list[str] = Field(
        [],
        title="Secret headers",
        description="Names of headers whose values are secret, such as Authorization.",
    )
    tools: list[ReviewedTool] = Field(
        [], title="Enabled tools", description="Filled in by reviewing the server."
    )


def check(config: Config) -> None:
    if bool(config.url) == bool(config.command):
        raise BadSetting("url", "Give either the server's URL or the name of a command.")
    if config.command:
        if config.command not in settings.CODEACT_MCP_COMMANDS:
            known = ", ".join(settings.CODEACT_MCP_COMMANDS) or "none"
            raise BadSetting(
                "command", f"{config.command!r} is not in CODEACT_MCP_COMMANDS, which names: {known}."
            )
        if config.headers or config.secret_headers:
            raise BadSetting("command", "A command takes no headers. Remove them, or give a URL.")
    else:
        origin = origins.checked_url(config.url)
        origins.check_headers(config.headers, config.secret_headers)
        if config.secret_headers:
            origins.check_fit_for_secrets("url", origin)
    names = [identifier(tool.name) for tool in config.tools]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise BadSetting("tools", f"Two enabled tools would both be called {repeated}. Enable only one.")
