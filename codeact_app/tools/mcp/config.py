"""The settings of an MCP server, with its enabled tools as they were when reviewed."""

import hashlib
import json

from pydantic import Field

from codeact_app.tools.kind import Strict
from codeact_app.tools.parameters import SchemaText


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
