import os
import subprocess
import sys

import pytest
from django.utils import timezone

from codeact_app.connections import client_for, close_clients, probe
from codeact_app.storage import vault
from tests.connections.talk import Talk, only
from tests.support.model_server import ModelServer, Reply

pytestmark = pytest.mark.slow


async def test_parallel_calls_round_trip_and_the_answer_streams_once(connection, server):
    server.script(Reply("Two steps.", scripts=["print(1)", "print(2)"]), Reply("One and two."))
    talk = Talk(connection)
    assert await talk.say("Count") == talk.streamed == "Two steps."
    assert talk.scripts == ["print(1)", "print(2)"]
    assert await talk.report("1", "2") == talk.streamed == "One and two."
    assert talk.response.usage_details["output_token_count"] == 3
    kinds = [entry[0] for entry in server.requests[1].history if entry[0] != "system"]
    assert kinds == ["user", "assistant", "call", "call", "output", "output"]
    if "/responses" in server.requests[0].path:
        assert [request.body["store"] for request in server.requests] == [False, False]


async def test_the_scripted_server_refuses_a_call_without_an_output(connection, server):
    talk = Talk(connection)
    await talk.say("```python\nprint(1)\n```")
    assert "No tool output found" in (await talk.failure()).message
    assert len(server.refusals) == 1


@only("foundry", "openai")
async def test_encrypted_reasoning_goes_back_to_the_model_that_wrote_it_and_to_no_other(connection, server):
    server.script(Reply(scripts=["1"], reasoning="encrypted"))
    talk = Talk(connection)
    await talk.say("Think")
    await talk.report("1")
    assert [text[:7] for text in server.requests[-1].texts("reasoning")] == ["sealed-"]
    connection.model = "another"
    await Talk(connection, talk.history).say("Go on")
    assert server.requests[-1].texts("reasoning") == []
    assert server.requests[-1].texts("output") == ["1"]


@only("foundry", "openai")
async def test_reasoning_that_cannot_be_replayed_does_not_break_the_next_turn(connection, server):
    server.script(Reply(scripts=["1"], reasoning="plain"))
    talk = Talk(connection)
    await talk.say("Think")
    assert await talk.report("1") == "Done. 1"


@only("openai-chat")
@pytest.mark.parametrize("call_id", ["call_0", ""])
async def test_calls_get_ids_of_their_own_when_a_server_repeats_or_omits_them(connection, server, call_id):
    server.script(Reply(scripts=["1", "2"], call_id=call_id), Reply(scripts=["3"], call_id=call_id))
    talk = Talk(connection)
    await talk.say("Count")
    assert talk.scripts == ["1", "2"]
    await talk.report("1", "2")
    assert await talk.report("3") == "Done. 1 2 3"


@only("openai")
async def test_events_as_sparse_as_llama_cpp_s_are_understood(connection, server):
    omit = ("annotations", "logprobs", "output_index", "content_index", "sequence_number")
    server.script(Reply("Hello there", omit=omit))
    talk = Talk(connection)
    assert await talk.say("Hello") == talk.streamed == "Hello there"


@only("foundry", "openai", "openai-chat")
async def test_options_reach_the_service_in_its_own_spelling(connection, server, kind):
    connection.options = {
        "temperature": 0.2,
        "max_tokens": 99,
        "reasoning_effort": "low",
        "parallel_tool_calls": False,
        "verbosity": "low",
        "timeout_seconds": 50,
        "extra_body": {"top_k": 5},
    }
    await Talk(connection).say("Hello")
    expected = {"temperature": 0.2, "top_k": 5, "parallel_tool_calls": False}
    if kind == "openai-chat":
        expected |= {"max_tokens": 99, "reasoning_effort": "low", "verbosity": "low"}
    else:
        expected |= {"max_output_tokens": 99, "reasoning": {"effort": "low"}, "text": {"verbosity": "low"}}
        expected |= {"include": ["reasoning.encrypted_content"]}
    assert {name: server.requests[0].body.get(name) for name in expected} == expected


@only("anthropic")
async def test_anthropic_gets_its_options_and_two_cache_marks(connection, server):
    connection.options = {"reasoning_effort": "max", "parallel_tool_calls": False}
    server.script(Reply(scripts=["1"]))
    talk = Talk(connection)
    await talk.say("Count")
    await talk.report("1")
    body = server.requests[1].body
    assert (body["thinking"]["type"], body["output_config"]) == ("adaptive", {"effort": "max"})
    assert body["tool_choice"]["disable_parallel_tool_use"] and body["max_tokens"] == 16_000
    marked = [body["system"][-1], body["messages"][-1]["content"][-1]]
    assert all("cache_control" in block for block in marked) and str(body).count("cache_control") == 2


async def test_nothing_from_the_environment_is_sent_or_followed(connection, server, monkeypatch):
    with ModelServer() as elsewhere:
        for name in (
            "OPENAI_API_KEY",
            "OPENAI_ADMIN_KEY",
            "OPENAI_ORG_ID",
            "OPENAI_PROJECT_ID",
            "OPENAI_MODEL",
            "ANTHROPIC_API_KEY",
            "ANTHROPIC_AUTH_TOKEN",
        ):
            monkeypatch.setenv(name, "ambient")
        for name in (
            "OPENAI_BASE_URL",
            "ANTHROPIC_BASE_URL",
            "AZURE_OPENAI_ENDPOINT",
            "FOUNDRY_PROJECT_ENDPOINT",
            "http_proxy",
        ):
            monkeypatch.setenv(name, elsewhere.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
            monkeypatch.setenv(name, "X-Team: ambient\nAuthorization: Bearer ambient")
        connection.sealed_secrets, server.api_key = "", None
        assert await Talk(connection).say("Hello") == "Done."
    assert "ambient" not in repr(server.requests)
    assert elsewhere.requests == []


async def test_a_redirect_is_not_followed(connection, server):
    with ModelServer() as elsewhere:
        server.script(Reply(status=307, headers={"location": f"{elsewhere.url}/v1/responses"}))
        assert "HTTP 307" in (await Talk(connection).failure()).message
    assert elsewhere.requests == []


@pytest.mark.parametrize("piece", [1, 7, 100])
async def test_a_key_that_is_echoed_is_masked_however_it_is_cut(connection, server, piece):
    key = server.api_key
    server.script(
        Reply(f"Your key {key} starts with sk-", scripts=[f"print('{key}')"], piece=piece, delay=0.003)
    )
    talk = Talk(connection)
    assert await talk.say("Hello") == talk.streamed == "Your key [secret] starts with sk-"
    assert talk.scripts == ["print('[secret]')"]


@only("openai")
async def test_a_placeholder_key_does_not_garble_answers(connection, server):
    connection.sealed_secrets, server.api_key = vault.seal({"api_key": " ollama\n"}), "ollama"
    server.script(Reply("Served by ollama"))
    assert await Talk(connection).say("Hello") == "Served by ollama"


@only("openai")
async def test_a_client_is_kept_until_its_connection_changes(connection):
    connection.pk, connection.updated_at = -1, timezone.now()
    async with client_for(connection) as first, client_for(connection) as second:
        assert first is second
        connection.updated_at = timezone.now()
        async with client_for(connection) as later:
            assert later is not first
        assert not first.sdk.is_closed()
    assert first.sdk.is_closed() and not later.sdk.is_closed()
    await close_clients()
    assert later.sdk.is_closed()


async def test_the_probe_makes_a_real_request_and_names_a_fault(connection, server):
    result = await probe(connection)
    assert result.ok and "scripted answered" in result.message
    assert "Monty sandbox" in str(server.requests[0].body) and server.requests[1].texts("output")
    server.script(Reply("I would rather not."))
    assert "did not send the script" in (await probe(connection)).message
    server.api_key = "another"
    result = await probe(connection)
    assert not result.ok and "HTTP 401" in result.message


def test_an_sdk_loads_only_with_the_kind_that_needs_it(tmp_path):
    program = """
import sys, django
django.setup()
import codeact_app.connections, codeact_app.connections.offline.client
assert "openai" not in sys.modules
import codeact_app.connections.apis.responses, codeact_app.connections.apis.chat_completions
assert not {"azure.identity", "anthropic"} & set(sys.modules)
"""
    env = {**os.environ, "DJANGO_SETTINGS_MODULE": "dashboard.settings", "CODEACT_DATA_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", program], env=env, check=True)


async def test_a_kept_socket_that_the_server_closes_costs_no_retry(connection, server):
    talk = Talk(connection)
    await talk.say("Hello")
    server.script(Reply(hang_up=True))
    assert await talk.say("Again") == "Done."


@only("openai-chat")
async def test_the_probe_names_a_context_that_is_too_small(connection, server):
    server.script(Reply(scripts=["print(42)"]), Reply("exceeds the available context size", status=400))
    assert "Raise its server's context size" in (await probe(connection)).message
