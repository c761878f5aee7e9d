"""What a kind of tool provides, and what it is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Generic, TypeVar

from agent_framework import FunctionTool
from pydantic import BaseModel, ConfigDict

from codeact_app.errors import SetupError
from codeact_app.models import Tool
from codeact_app.storage import vault
from codeact_app.tools.credentials import LiveCredential, live
from codeact_app.tools.scrubbing import Scrubber


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)


class BadSetting(SetupError):
    """A fault in one key of a tool's configuration."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class SchemaFunction(FunctionTool):
    """For arguments that an admin or a server named. `FunctionTool` cannot pass one that is called `self`."""

    async def invoke(self, *, arguments: dict[str, Any], **_: Any) -> Any:  # type: ignore[override]
        return await self.func(**arguments)  # type: ignore[misc]


@dataclass(frozen=True)
class Spec:
    """The parts of a row that every kind shares."""

    name: str
    timeout_seconds: float
    max_result_bytes: int
    secrets: Mapping[str, str] = field(repr=False)
    read_only: bool = False
    credential: LiveCredential | None = None

    @classmethod
    def of(cls, row: Tool) -> "Spec":
        secrets = {name: value.strip() for name, value in vault.unseal(row.sealed_secrets).items()}
        credential = live(row.credential) if row.credential else None
        return cls(
            row.name.replace("-", "_"),
            row.timeout_seconds,
            row.max_result_bytes,
            secrets,
            row.read_only,
            credential,
        )

    def scrubber(self) -> Scrubber:
        """For the secrets as they are now: a credential's tokens come and go."""
        shared = (self.credential.secret, *self.credential.tokens) if self.credential else ()
        return _scrubber((*self.secrets.values(), *shared))

    def secret(self, name: str) -> str:
        if not self.secrets.get(name):
            raise SetupError(f"The secret {name} is not set. Enter it on the tool's page.")
        return self.secrets[name]


_scrubber = lru_cache(maxsize=1024)(Scrubber)
C = TypeVar("C", bound=Strict)


@dataclass(frozen=True)
class Kind(Generic[C]):
    """The callables take an instance of `Config`, and none of them uses the network."""

    Config: type[C]
    # Raises BadSetting for what `Config` cannot see key by key: combinations, and the server's settings.
    check: Callable[[C], object]
    # The functions by the names that scripts use.
    functions: Callable[[Spec, C], dict[str, FunctionTool]]
    may_change_things: Callable[[C], bool]
    secret_names: Callable[[C], list[str]] = lambda config: []
    # Where the secrets go. When this changes, they must be entered again.
    destination: Callable[[C], str] = lambda config: ""
    # The URL whose origin gets a credential. Empty if the tool cannot use one.
    home: Callable[[C], str] = lambda config: ""
    # For kinds that take a connection or a process for each call: further calls wait their turn.
    at_once: int | None = None
    # Whether a row's description goes before the function's own, which explains its use, or replaces it.
    explains_itself: Callable[[C], bool] = lambda config: True
