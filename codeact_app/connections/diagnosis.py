"""Reads what an SDK raised, what a service put in its stream, or how a stream ended."""

import json
import re
import ssl
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import aiohttp
import httpx2

from codeact_app.connections.failures import ModelError, ModelFailure, Remedy
from codeact_app.connections.kinds import KINDS, credential_of
from codeact_app.connections.reading import Ending, ReportedInStream
from codeact_app.errors import SetupError
from codeact_app.models import Connection

_MAX_QUOTE = 300
_RETRIES = 5


def _words(pattern: str) -> Callable[[str], object]:
    return re.compile(pattern, re.IGNORECASE).search


_too_long = _words(r"context.(length|size|window)|(prompt|input) is too long|input token count")
_no_such_model = _words(r"model_not_found|DeploymentNotFound|(unknown|invalid).model|not a valid model")
_no_tools = _words(r"not support (tools|function)|support tool use|--jinja|enable-auto-tool-choice")
_no_images = _words(r"(?<![a-z])(images?|vision|multi-?modal)(?![a-z])")
_stale_reasoning = _words(r"(invalid|corrupted).{0,20}(signature|encrypted.content)")
_no_credit = _words(r"insufficient_quota|credit balance")
_rate_limit = _words(r"rate.limit|too_many_requests|no_capacity")
_passing = _words(r"server_error|api_error|overloaded|timeout|unavailable")


def diagnose(
    error: BaseException,
    response: httpx2.Response | None,
    connection: Connection,
    scrub: Callable[[str], str],
) -> ModelFailure:
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, ModelError):
            return cause.failure
        if isinstance(cause, SetupError):
            return ModelFailure(str(cause))
    if isinstance(error, ReportedInStream) and response is not None:
        return _refusal(None, error.body, response.headers, connection, scrub)
    if isinstance(refused := getattr(error, "response", None), httpx2.Response):
        return _refusal(refused.status_code, getattr(error, "body", None), refused.headers, connection, scrub)
    if any(isinstance(cause, httpx2.TransportError | json.JSONDecodeError) for cause in causes):
        return _network_failure(causes, connection)
    return not_an_api(connection, f" ({type(causes[-1]).__name__})")


def was_disconnected(error: BaseException) -> bool:
    """The SDKs disagree on what to call this, so it is told by the error that they wrap."""
    closed = aiohttp.ServerDisconnectedError | aiohttp.ClientConnectionResetError | ConnectionResetError
    return any(isinstance(cause, closed) for cause in _causes(error))


def bad_ending(connection: Connection, ending: Ending | str | None, headers: httpx2.Headers) -> ModelFailure:
    if ending == Ending.FILTERED:
        return _filtered(connection)
    if ending == Ending.CONTEXT_FULL:
        return _context_full(connection)
    if _retry_after(headers):
        return _rate_limited(connection, headers)
    return _broke_off(connection, f" (the service's reason: {ending:.60})" if ending else "")


def output_limit(connection: Connection) -> ModelFailure:
    return ModelFailure(
        f"{connection.model} reached its output limit before it finished.",
        f'An admin can raise max_tokens in the options of "{connection.name}"; then retry the run.',
    )


def empty(connection: Connection) -> ModelFailure:
    return ModelFailure(
        f"{connection.model} ended its turn with no answer and no script.",
        "Retry the run, or send a follow-up.",
        retries=2,
    )


def not_an_api(connection: Connection, detail: str = "") -> ModelFailure:
    return ModelFailure(
        f'{connection.endpoint} did not answer as the API that "{connection.name}" expects{detail}.',
        "An admin should check the connection's kind and its endpoint, which for OpenAI-compatible servers "
        "usually ends in /v1.",
    )


def _broke_off(connection: Connection, detail: str = "") -> ModelFailure:
    return ModelFailure(
        f'The answer from "{connection.name}" broke off before its end{detail}.',
        "Retry the run; if it keeps happening, check the model's server and the time limits of any proxy "
        "in front of it.",
        _RETRIES,
    )


def _filtered(connection: Connection) -> ModelFailure:
    cause = f'The content filter of "{connection.name}" blocked this turn.'
    return ModelFailure(cause, "Start a new run with other wording.")


def _context_full(connection: Connection) -> ModelFailure:
    return ModelFailure(
        f"This run's history is too long for the context window of {connection.model}.",
        "Start a new run with a shorter prompt, or have an admin choose a model with a larger context.",
        remedy=Remedy.SHORTEN,
    )


def _rate_limited(connection: Connection, headers: httpx2.Headers) -> ModelFailure:
    advice = "Wait and try again, or raise the model's quota."
    return ModelFailure(f'"{connection.name}" hit its rate limit.', advice, _RETRIES, _retry_after(headers))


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
                f'The certificate of {endpoint} ("{name}") is not trusted.',
                "Check the address; for a private certificate authority, set SSL_CERT_FILE where "
                "the server runs.",
            )
        return ModelFailure(
            f'The model of "{name}" cannot be reached at {endpoint}.',
            "Check that its server is running and that the connection's endpoint is right, then try again.",
            _RETRIES,
        )
    if any_is(httpx2.TimeoutException):
        return ModelFailure(
            f'The model of "{name}" timed out.',
            "Retry the run; for a slow model, an admin can raise the connection's timeout_seconds.",
            retries=1,  # Each try takes minutes.
        )
    return _broke_off(connection)


def _error_in(body: object) -> Mapping[str, object]:
    """Services wrap an error in a list, in `error`, in both or in nothing."""
    while (isinstance(body, list) and body) or (isinstance(body, Mapping) and body.get("error")):
        body = body[0] if isinstance(body, list) else body["error"]
    return body if isinstance(body, Mapping) else {"message": body or ""}


def _refusal(
    status: int | None,
    body: object,
    headers: httpx2.Headers,
    connection: Connection,
    scrub: Callable[[str], str],
) -> ModelFailure:
    name, error = connection.name, _error_in(body)
    label = f"HTTP {status}" if status else "in its stream"
    if not status and re.fullmatch(r"[45]\d\d", code := str(error.get("code"))):
        status = int(code)
    # OpenRouter says only "Provider returned error", and puts that provider's own words beside it.
    details = found if isinstance(found := error.get("metadata"), Mapping) else {}
    words = " ".join(scrub(str(details.get("raw") or error.get("message", error) or "")).split())
    clues = f"{error.get('code')} {error.get('type')} {words}"
    quote = f" The service said: {words[:_MAX_QUOTE]}" if words and not words.startswith("<") else ""
    refused = ModelFailure(
        f'"{name}" refused the request ({label}).', f"An admin should check its model and options.{quote}"
    )

    if status == 403 and "flagged" in words:  # OpenRouter's moderation.
        return _filtered(connection)
    if status in (401, 403) or "API key not valid" in words:  # Not quoted: services repeat part of the key.
        return _no_access(connection, label)
    if status == 402 and _retry_after(headers):  # OpenRouter's cap on the requests that are under way.
        return _rate_limited(connection, headers)
    if status == 402 or _no_credit(clues):
        return ModelFailure(
            f'The account behind "{name}" is out of quota.', f"Add credit, then retry.{quote}"
        )
    if status == 429 or _rate_limit(clues):
        return _rate_limited(connection, headers)
    # An output that is too long for its field is mended like a long history. A tool's description is not.
    if status == 413 or _too_long(clues) or ("string_above_max_length" in clues and "tools[" not in words):
        return _context_full(connection)
    if "content_filter" in clues:
        return _filtered(connection)
    if _no_tools(clues):
        cause = f'The model of "{name}" has no function calling.'
        return ModelFailure(cause, f"An admin can turn on fenced code for it.{quote}")
    if _no_such_model(clues) or (status == 404 and connection.model in words):
        return ModelFailure(
            f'The model "{connection.model}" was not found at {connection.endpoint}.',
            f'An admin should correct the model or deployment name in the connection "{name}".',
        )
    if _stale_reasoning(clues):
        return replace(refused, remedy=Remedy.DROP_REASONING)
    if _no_images(words.replace(connection.model, " ")):
        return replace(refused, cause=f"{refused.cause}{quote}", advice="", remedy=Remedy.DROP_IMAGES)
    if status in (404, 405) or (status and 300 <= status < 400):
        return not_an_api(connection, f" ({label})")
    if status in (408, 409) or (status or 0) >= 500 or (not status and _passing(clues)):
        cause = f'The service behind "{name}" failed ({label}).'
        return ModelFailure(cause, f"Try again in a moment.{quote}", _RETRIES, _retry_after(headers))
    return _rate_limited(connection, headers) if not status and _retry_after(headers) else refused


def _no_access(connection: Connection, label: str) -> ModelFailure:
    if credential_of(connection):
        return ModelFailure(
            f'Azure refused the credential of "{connection.name}" ({label}).',
            f"Check that the identity is in the resource's tenant and has the {KINDS[connection.kind].role} "
            "role on it, then try again.",
        )
    fault = "refused the API key of" if connection.sealed_secrets else "needs an API key for"
    return ModelFailure(
        f'{connection.endpoint} {fault} "{connection.name}" ({label}).',
        "An admin can enter a valid key for that connection.",
    )


def _retry_after(headers: httpx2.Headers) -> float | None:
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if re.fullmatch(r"\d{1,9}(\.\d+)?", value := headers.get(header, "")):
            return float(value) * unit
    return None
