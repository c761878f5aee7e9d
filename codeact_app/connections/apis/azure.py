"""What Foundry and Azure OpenAI add to the Responses API."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import httpx2
import openai
from agent_framework import Message

from codeact_app.connections.apis.responses import ResponsesTurns
from codeact_app.connections.reading import Json

if TYPE_CHECKING:
    from codeact_app.connections.apis.entra import Tokens

_MAX_DESCRIPTION_CHARS = 1024


class AzureTurns(ResponsesTurns):
    tokens: "Tokens | None" = None

    async def _body(self, messages: Sequence[Message], options: Mapping[str, Any]) -> Json:
        body = await super()._body(messages, options)
        if "reasoning" not in body:
            body.pop("include", None)  # A model that does not reason refuses to encrypt its reasoning.
        for tool in body.get("tools", ()):
            if len(tool["description"]) > _MAX_DESCRIPTION_CHARS:
                described = f"The description of `{tool['name']}`:\n{tool['description']}"
                body["instructions"] = f"{body.get('instructions', '')}\n\n{described}".strip()
                tool["description"] = "Its description is in the instructions."
        return body

    async def _send(self, body: Json) -> httpx2.Response:
        try:
            return await super()._send(body)
        except (openai.AuthenticationError, openai.PermissionDeniedError):
            if self.tokens:
                self.tokens.forget()  # So that a retry after `az login` uses the new sign-in.
            raise
