"""Why a model turn failed, in words that name the cause and the fix."""

from dataclasses import dataclass
from enum import Enum, auto

from codeact_app.errors import SetupError
from codeact_app.models import Connection


class Remedy(Enum):
    """A change to the history that may get a refused request through."""

    SHORTEN = auto()
    DROP_IMAGES = auto()
    DROP_REASONING = auto()


@dataclass(frozen=True)
class ModelFailure:
    cause: str
    advice: str = ""  # For a person, once trying again has not helped.
    retries: int = 0  # How often it is worth sending the same request again.
    retry_after: float | None = None
    remedy: Remedy | None = None

    @property
    def message(self) -> str:
        return f"{self.cause} {self.advice}".strip()


class ModelError(Exception):
    """What the clients raise. It holds no secret, so it is safe to log."""

    def __init__(self, failure: ModelFailure) -> None:
        super().__init__(failure.message)
        self.failure = failure


def explain_failure(error: BaseException, connection: Connection) -> ModelFailure:
    if isinstance(error, ModelError):
        return error.failure
    if isinstance(error, SetupError):
        return ModelFailure(str(error))
    # The text of an unforeseen error may hold anything.
    return ModelFailure(
        f'The connection "{connection.name}" failed unexpectedly ({type(error).__name__}).',
        "Retry the run; if it fails again, an admin can test the connection under Connections.",
    )
