"""What a kind of connection provides. Validation, forms and failure messages all follow from this."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from codeact_app.models import Connection

API_KEY = ""  # As a connection's `credential`.
_ENTRA = tuple(Connection.Credential.values)


@dataclass(frozen=True)
class Kind:
    # In this package. Its `build(connection)` gives a chat client with the `WholeTurns` mixin.
    module: str
    # The ways to sign in; the first is the default.
    credentials: tuple[str, ...] = (API_KEY,)
    # What an Entra identity needs.
    role: str = ""
    example_endpoint: str = "https://api.openai.com/v1"
    default_endpoint: str = ""
    # Matches what the client adds to the endpoint, so that an admin who pastes it too is told.
    added_path: str = "/responses|/chat/completions"
    unsupported_options: tuple[str, ...] = ()

    def load(self) -> Any:
        """The kind's module. The first call imports an SDK, which takes seconds."""
        return import_module(f"{__package__}.{self.module}")


KINDS: dict[str, Kind] = {
    Connection.Kind.FOUNDRY: Kind(
        "apis.foundry",
        credentials=_ENTRA,
        role="Foundry User",
        example_endpoint="https://RESOURCE.services.ai.azure.com/api/projects/PROJECT",
        added_path="/openai/v1(/responses)?",
    ),
    Connection.Kind.AZURE_OPENAI: Kind(
        "apis.azure_openai",
        credentials=(API_KEY, *_ENTRA),
        role="Cognitive Services OpenAI User",
        example_endpoint="https://RESOURCE.openai.azure.com",
    ),
    Connection.Kind.ANTHROPIC: Kind(
        "apis.anthropic",
        example_endpoint="https://api.anthropic.com",
        default_endpoint="https://api.anthropic.com",
        added_path="/v1/messages",
        unsupported_options=("temperature", "top_p", "verbosity"),
    ),
    Connection.Kind.OPENAI: Kind("apis.responses"),
    Connection.Kind.OPENAI_CHAT: Kind("apis.chat_completions"),
    Connection.Kind.OFFLINE: Kind("offline.client", credentials=()),
}


def credential_of(connection: Connection) -> str | None:
    """None for a kind that signs in to nothing."""
    offered = KINDS[connection.kind].credentials
    return (connection.credential or offered[0]) if offered else None
