"""Why a model turn failed, in words that name the cause and the fix."""

from dataclasses import dataclass

from codeact_app.errors import SetupError
from codeact_app.models import Connection


@dataclass(frozen=True)
class ModelFailure:
    message: str
    retryable: bool = False
    retry_after: float | None = None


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
        f'The connection "{connection.name}" failed unexpectedly ({type(error).__name__}). '
        "Retry the run; if it fails again, an admin can test the connection under Connections."
    )
