"""Who is calling an agent's MCP server. Asked again while a call waits, so that losing access ends it."""

from typing import NamedTuple

from codeact_app.access import permissions, tokens
from codeact_app.agents.setup import AgentSetup, load_setup
from codeact_app.errors import Refusal


class NoToken(Refusal):
    status = 401


class Caller(NamedTuple):
    token: str
    client: tokens.Client
    setup: AgentSetup


def client_of(token: str) -> tokens.Client:
    client = tokens.client_for_token(token)
    if client is None:
        raise NoToken(
            "Send `Authorization: Bearer TOKEN`, made with `codeact token create NAME --scope mcp`."
        )
    permissions.require(permissions.can_start(client.user), "run scripts")
    return client


def admit(token: str, agent_name: str) -> Caller:
    client = client_of(token)
    return Caller(token, client, load_setup(permissions.get_agent(client.user, agent_name).pk))
