"""Opt-in: a real model behind llama.cpp's server. docs/connections.md says how to run it."""

import contextlib
import os
import subprocess

import httpx2
import pytest

from codeact_app.actions import runs
from codeact_app.connections import probe
from codeact_app.models import Connection
from codeact_app.runtime.database import db
from tests.support.desk import pending, printed
from tests.support.rest import wait_for
from tests.support.services import free_port

MODEL = os.environ.get("CODEACT_TEST_GGUF")
PROGRAM = os.environ.get("CODEACT_TEST_LLAMA_SERVER", "llama-server")

pytestmark = [pytest.mark.skipif(not MODEL, reason="CODEACT_TEST_GGUF is not set"), pytest.mark.timeout(900)]


@pytest.fixture(scope="module")
def endpoint():
    port = free_port()
    options = f"--host 127.0.0.1 --port {port} --ctx-size 4096 --parallel 1 --threads 1"

    def is_ready():
        with contextlib.suppress(httpx2.TransportError):
            return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

    with subprocess.Popen([PROGRAM, "--model", MODEL, *options.split()]) as server:
        try:
            wait_for(is_ready, "llama-server to load the model")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@pytest.fixture(params=["openai-chat", "openai"])
def local(request, endpoint, make_agent):
    options = {"temperature": 0, "max_tokens": 80}
    connection = Connection.objects.create(
        name="llama",
        kind=request.param,
        endpoint=endpoint,
        model="local",
        fenced_code=True,
        context_tokens=4096,
        options=options,
    )
    return make_agent("local", connection=connection)


async def test_the_model_s_fenced_block_is_approved_and_run(local, desk):
    prompt = "Write a Python code block with only this line: print(6 * 7)"
    run = await desk.settle(await db(runs.start_run, desk.operator, local.name, prompt), 600)
    assert run.status == "waiting", run.error or run.answer
    await desk.decide(pending(run)[0])
    await desk.settle(run, 600)
    assert "42" in printed(run)
    assert run.messages.count() >= 4, run.error  # The model took the result and answered again.


async def test_a_history_past_the_context_is_named(local, desk):
    run = await desk.settle(await db(runs.start_run, desk.operator, local.name, "word " * 6000), 600)
    assert "history is too long" in run.error


async def test_the_probe_passes(local):
    result = await probe(local.connection)
    assert result.ok, result.message
