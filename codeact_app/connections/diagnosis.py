"""Reads what the OpenAI SDK raised, or what a service put in its stream."""

import json
import re
import ssl
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import httpx2
import openai

from codeact_app.connections.failures import ModelError, ModelFailure
from codeact_app.errors import SetupError
from codeact_app.models import Connection

_MAX_QUOTE = 300
_TOO_LONG = re.compile(
    r"context.(length|size|window)|prompt is too long|input is too long|string_above_max_length",
    re.IGNORECASE,
)
_NO_SUCH_MODEL = re.compile(r"model_not_found|DeploymentNotFound|unknown.model", re.IGNORECASE)
_NO_TOOLS = re.compile(r"not support (tools|function)|--jinja|enable-auto-tool-choice", re.IGNORECASE)
_PASSING = re.compile(r"server_error|overloaded|timeout|unavailable", re.IGNORECASE)


class ReportedInStream(Exception):
    """A `response.failed` event, which Agent Framework passes on as if it were an ordinary end."""

    def __init__(self, error: Any) -> None:
        self.code = getattr(error, "code", None) or "server_error"
        self.message = getattr(error, "message", "")


def dropped(connection: Connection) -> ModelFailure:
    return ModelFailure(
        f'The answer from "{connection.name}" broke off before its end. Retry the run; if it keeps '
        "happening, check the model's server and the time limits of any proxy in front of it.",
        retryable=True,
    )


def filtered(connection: Connection) -> ModelFailure:
    return ModelFailure(
        f'The content filter of "{connection.name}" blocked this turn. Start a new run with other wording.'
    )


def diagnose(error: BaseException, connection: Connection, scrub: Callable[[str], str]) -> ModelFailure:
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, ModelError):
            return cause.failure
        if isinstance(cause, SetupError):
            return ModelFailure(str(cause))
    for cause in causes:
        if isinstance(cause, openai.APIConnectionError | httpx2.TransportError | json.JSONDecodeError):
            return _network_failure(causes, connection)
        if hasattr(cause, "code") and hasattr(cause, "message"):
            return _refusal(cause, connection, scrub)
    return ModelFailure(f"{not_an_api(connection).message} ({type(causes[-1]).__name__})")


def not_an_api(connection: Connection) -> ModelFailure:
    return ModelFailure(
        f'{connection.endpoint} did not answer as the API that "{connection.name}" expects. '
        "An admin should check the connection's kind and its endpoint, which for OpenAI-compatible servers "
        "usually ends in /v1."
    )


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _network_failure(causes: list[BaseException], connection: Connection) -> ModelFailure:
    def any_is(*kinds: type[BaseException]) -> bool:
        return any(isinstance(cause, kinds) for cause in causes)

    name, endpoint = connection.name, connection.endpoint
    if any_is(httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError):
        if any_is(ssl.SSLCertVerificationError):
            return ModelFailure(
                f'The certificate of {endpoint} ("{name}") is not trusted. Check the address; for a private '
                "certificate authority, set SSL_CERT_FILE where the server runs."
            )
        return ModelFailure(
            f'The model of "{name}" cannot be reached at {endpoint}. Check that its server is running '
            "and that the connection's endpoint is right, then try again.",
            retryable=True,
        )
    if any_is(openai.APITimeoutError, httpx2.TimeoutException):
        return ModelFailure(
            f'The model of "{name}" timed out. Try again; for a slow model, an admin can raise '
            "timeout_seconds in the connection's options.",
            retryable=True,
        )
    return dropped(connection)


def _refusal(error: Any, connection: Connection, scrub: Callable[[str], str]) -> ModelFailure:
    name, status = connection.name, getattr(error, "status_code", None)
    body = getattr(error, "body", None)
    words = str(body.get("message") or body) if isinstance(body, Mapping) else str(body or error.message)
    words = " ".join(scrub(words).split())[:_MAX_QUOTE]
    clues = f"{error.code} {getattr(error, 'type', '')} {words}"
    quote = f" The service said: {words}" if words and not words.startswith("<") else ""

    if status in (401, 403):  # Not quoted: services repeat part of the key here.
        return ModelFailure(_access_advice(connection, status))
    if "insufficient_quota" in clues or status == 402:
        return ModelFailure(f'The account behind "{name}" is out of quota. Add credit, then retry.{quote}')
    if status == 429 or "rate_limit" in clues or "too_many_requests" in clues:
        advice = "Wait and try again, or raise the model's quota."
        return ModelFailure(f'"{name}" hit its rate limit (429). {advice}', True, _retry_after(error))
    if status == 413 or _TOO_LONG.search(clues):
        return ModelFailure(
            f"This run's history is too long for the context window of {connection.model}. "
            "Start a new run, or have an admin choose a model with a larger context."
        )
    if "content_filter" in clues:
        return filtered(connection)
    if _NO_TOOLS.search(clues):
        return ModelFailure(
            f'The model of "{name}" has no function calling. An admin can turn on fenced code for it.{quote}'
        )
    if _NO_SUCH_MODEL.search(clues) or (status == 404 and connection.model in words):
        return ModelFailure(
            f'The model "{connection.model}" was not found at {connection.endpoint}. '
            f'An admin should correct the model or deployment name in the connection "{name}".'
        )
    if status in (404, 405) or (status and 300 <= status < 400):
        return ModelFailure(f"{not_an_api(connection).message} (HTTP {status})")
    label = f"HTTP {status}" if status else "in its stream"
    if status in (408, 409) or (status or 0) >= 500 or (not status and _PASSING.search(clues)):
        message = f'The service behind "{name}" failed ({label}). Try again in a moment.{quote}'
        return ModelFailure(message, True, _retry_after(error))
    return ModelFailure(
        f'"{name}" refused the request ({label}). An admin should check its model and options.{quote}'
    )


def _access_advice(connection: Connection, status: int) -> str:
    if connection.kind == Connection.Kind.FOUNDRY:
        return (
            f'Foundry refused the credential of "{connection.name}" (HTTP {status}). Check that the identity '
            "is in the project's tenant and has the Azure AI User role on the project, then try again."
        )
    fault = "refused the API key of" if connection.sealed_secrets else "needs an API key for"
    return (
        f'{connection.endpoint} {fault} "{connection.name}" (HTTP {status}). '
        "An admin can enter a valid key for that connection."
    )


def _retry_after(error: Any) -> float | None:
    headers = error.response.headers if isinstance(error, openai.APIStatusError) else {}
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d{1,9}(\.\d+)?", value := headers.get(header, "")):
            return float(value) * unit
    return None
