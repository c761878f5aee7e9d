import traceback

import pytest

from codeact_app.connections import explain_failure
from codeact_app.models import Connection
from codeact_app.storage import vault
from tests.connections.talk import Talk, only
from tests.support.model_server import Reply
from tests.support.services import free_port

FAULTS = {
    "rate limit": (Reply("Slow down", status=429), "rate limit", True),
    "quota": (Reply("Pay up", status=429, code="insufficient_quota"), "out of quota", False),
    "server error": (Reply("Oops", status=500), "(HTTP 500). Try again", True),
    "unknown model": (Reply(status=404, code="model_not_found"), 'model "scripted" was not found', False),
    "unknown deployment": (Reply(status=404, code="DeploymentNotFound"), "deployment name", False),
    "wrong path": (Reply("Not found", status=404), "ends in /v1", False),
    "a web page": (
        Reply("Sign in", headers={"content-type": "text/html"}),
        "did not answer as the API",
        False,
    ),
    "long history": (Reply(status=400, code="context_length_exceeded"), "history is too long", False),
    "long history, llama.cpp": (Reply("exceeds the available context size", status=400), "new run", False),
    "long history, streamed": (Reply(code="context_length_exceeded"), "history is too long", False),
    "rate limit, streamed": (Reply(code="rate_limit_exceeded"), "rate limit", True),
    "server error, streamed": (Reply("Oops", code="server_error"), "failed (in its stream)", True),
    "content filter": (Reply(status=400, code="content_filter"), "content filter", False),
    "no function calling": (Reply("tiny does not support tools", status=400), "fenced code", False),
    "bad option": (Reply("Unsupported: temperature", status=400), "Unsupported: temperature", False),
    "long description": (
        Reply("Invalid 'tools[0].description': string too long.", status=400, code="string_above_max_length"),
        "tools[0].description",
        False,
    ),
    "overloaded": (Reply("Overloaded", code="overloaded_error"), "failed (in its stream)", True),
    "cut connection": (Reply("a b c", drop_after=2), "broke off", True),
    "early end": (Reply("a b c", drop_after=2, clean_drop=True), "broke off", True),
    "empty stream": (Reply("a", drop_after=0, clean_drop=True), "broke off", True),
    "half a script": (Reply(scripts=["send()"], cut_off=True), "raise max_tokens", False),
}


async def test_each_fault_of_the_service_is_named_after_one_request(connection, server):
    talk = Talk(connection)
    for fault, (reply, words, retryable) in FAULTS.items():
        server.script(reply)
        failure = await talk.failure()
        assert words in failure.message, fault
        assert bool(failure.retries) is retryable, fault
    assert len(server.requests) == len(FAULTS)


@only("openai")
@pytest.mark.parametrize(
    ("headers", "seconds"),
    [({"retry-after": "7"}, 7), ({"retry-after-ms": "250"}, 0.25), ({"retry-after": "nan"}, None)],
)
async def test_a_rate_limit_says_how_long_to_wait(connection, server, headers, seconds):
    server.script(Reply(status=429, headers=headers))
    assert (await Talk(connection).failure()).retry_after == seconds


async def test_an_unreachable_model_is_named_with_its_endpoint(connection):
    connection.endpoint = f"http://127.0.0.1:{free_port()}/v1"
    assert f"cannot be reached at {connection.endpoint}" in (await Talk(connection).failure()).message


async def test_a_silent_stream_times_out(connection, server):
    connection.options = {"timeout_seconds": 0.2}
    server.script(Reply("a b", hang_after=1))
    failure = await Talk(connection).failure()
    assert failure.retries and "timeout_seconds" in failure.message


async def test_an_error_that_echoes_the_key_is_safe_to_show_and_to_log(connection, server):
    key, talk = server.api_key, Talk(connection)
    for status in (400, 401, 500):
        server.script(Reply(f"{'x' * 290}{key}", status=status))
        failure = await talk.failure()
        assert key[:10] not in failure.message + "".join(traceback.format_exception(talk.error))


@only("openai")
@pytest.mark.parametrize(
    ("key", "words"),
    [("sk-wrong", "refused the API key"), ("", "needs an API key"), ("sk-…", "a character that no key has")],
)
async def test_a_wrong_key_is_named(connection, key, words):
    connection.sealed_secrets = vault.seal({"api_key": key} if key else {})
    failure = await Talk(connection).failure()
    assert words in failure.message and not failure.retries


def test_an_unforeseen_error_is_not_quoted():
    failure = explain_failure(KeyError("sk-secret"), Connection(name="live"))
    assert "KeyError" in failure.message and "sk-secret" not in failure.message


async def test_a_token_as_long_as_entra_s_is_masked(connection, server, az):
    server.api_key = token = "eyJ" + "aB3-_." * 500
    az.sign_in(token)
    connection.sealed_secrets = vault.seal({"api_key": token})
    server.script(Reply(f"Bad request for {token}", status=400))
    assert (await Talk(connection).failure()).message.endswith("Bad request for [secret]")
