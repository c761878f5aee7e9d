import asyncio
import base64

import httpx2
import pytest
from mcp import MCPError
from websockets.exceptions import InvalidStatus

from tests.dashboard.mcp.outside import ended, execute, finish

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


def post(url, token, **headers):
    headers |= {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
    return httpx2.post(url, json=PING, headers=headers, trust_env=False)


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_a_client_gets_the_agents_instructions_variables_and_files(outside, mode):
    async with outside.connected("trusted", mode=mode) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert "fetch_data" in tools["execute_code"].description and "/output" in client.instructions
        first = await finish(client, f"word = {mode!r}")
        second = await finish(client, "open('/output/a.txt', 'w').write(word)\nprint(word)", run=first["run"])
        assert (second["status"], second["run"]) == ("completed", first["run"]) and mode in second["text"]
        (file,) = second["files"]
        assert base64.b64decode((await client.read_resource(file["uri"])).contents[0].blob) == mode.encode()
    headers = {"Authorization": f"Bearer {outside.token}"}
    assert httpx2.get(file["url"], headers=headers, trust_env=False).text == mode
    assert httpx2.get(file["url"], trust_env=False).status_code == 401
    run = outside.operator.run(first["run"])
    assert (run["driver"], run["driver_name"], run["status"]) == ("client", "Editor", "completed")


async def test_a_script_waits_for_a_person_with_progress_and_a_link(outside):
    said = []

    async def progress(count, total, message):
        said.append(message)

    async with outside.connected() as client:
        answer = await client.call_tool("execute_code", {"code": "print('no')"}, progress_callback=progress)
        waiting = answer.structured_content
        assert (waiting["status"], waiting["url"]) == (
            "waiting",
            f"{outside.site.url}/runs/{waiting['run']}/",
        )
        assert said and waiting["url"] in said[-1]
        card = outside.operator.next_approval(waiting["run"])
        assert card["execution"] == waiting["execution"]
        outside.operator.decide(card, "reject", reason="Not today")
        result = await ended(client, waiting)
    assert result["status"] == "rejected" and "Not today" in result["text"]


async def test_a_faulty_script_or_call_is_explained(outside):
    async with outside.connected() as client:
        result = await finish(client, "await fetch_data(wrong=1)")
        assert result["status"] == "failed" and "wrong" in result["text"]
        for name, arguments, says in [
            ("execute_code", {"script": "1"}, "code"),
            ("execute_code", {"code": " "}, "empty"),
            ("execute_code", {"code": "1" * 300_000}, "at most"),
            ("execute_code", {"code": "1", "run": "none\0"}, "no such run"),
            ("wait_for_result", {"execution": "none"}, "no such execution"),
        ]:
            answer = await client.call_tool(name, arguments)
            assert answer.is_error and says in answer.content[0].text
        with pytest.raises(MCPError):
            await client.call_tool("approve", {})


async def test_a_retried_call_runs_nothing_twice(outside):
    code = "await asyncio.sleep(0.3)\nawait record(job='retried', step='a')"
    async with outside.connected("trusted") as client:
        results = [
            *await asyncio.gather(*(finish(client, code) for _ in range(3))),
            await finish(client, code),
        ]
        assert len({result["execution"] for result in results}) == outside.recorded("retried") == 1
        assert "not run again" in results[-1]["text"]

        more = f"{code}  # Once more."
        await asyncio.gather(*(finish(client, more, run=results[0]["run"]) for _ in range(3)))
        await finish(client, more, run=results[0]["run"])
        assert outside.recorded("retried") == 2


async def test_a_script_that_only_reads_runs_each_time(outside):
    async with outside.connected("trusted") as client:
        runs = {
            (await finish(client, "print(len(await fetch_data(table='users')))"))["run"] for _ in range(2)
        }
    assert len(runs) == 2


@pytest.mark.parametrize("mended", [False, True])
async def test_a_failed_scripts_effects_are_repeats_even_in_a_new_run(outside, mended):
    code = f"await record(job='half{mended}', step='a')\n"
    async with outside.connected("trusted") as client:
        assert "1 happened" in (await finish(client, f"{code}1 / 0"))["text"]
        again = await execute(client, code if mended else f"{code}1 / 0")
        card = outside.operator.next_approval(again["run"])
        outside.operator.decide(card)
        await ended(client, again)
    assert (card["earlier"], outside.recorded(f"half{mended}")) == ("done", 1)


async def test_a_client_can_never_approve(outside):
    async with outside.connected() as client:
        run = (await execute(client, "print('mine')"))["run"]
    as_client = outside.site.client(outside.token)
    assert as_client.decide(outside.operator.next_approval(run)).status_code == 401
    with pytest.raises(InvalidStatus):
        as_client.socket(run).__enter__()
    assert outside.operator.run(run)["status"] == "waiting"


def test_only_an_mcp_token_of_someone_who_may_use_the_agent_gets_in(outside):
    outside.site.token("viewer", "viewer")
    assert post(outside.url(), outside.token).status_code == 200
    assert post(outside.url().rstrip("/"), outside.token).status_code == 200
    assert post(outside.url(), outside.operator.token).status_code == 401
    assert post(outside.url(), outside.mcp_token("viewer")).status_code == 403
    assert post(outside.url("closed"), outside.token).status_code == 404
    assert post(outside.url(), outside.token, Origin="https://elsewhere.example").status_code == 403


async def test_a_client_reaches_only_its_own_persons_runs(outside):
    outside.site.token("teammate")
    async with outside.connected("trusted") as client:
        theirs = await finish(client, "open('/output/secret', 'w').write('1')")
    for agent, token in (("trusted", outside.mcp_token("teammate")), ("careful", outside.token)):
        async with outside.connected(agent, token) as client:
            assert (await client.call_tool("wait_for_result", {"execution": theirs["execution"]})).is_error
            assert (await client.call_tool("execute_code", {"code": "1", "run": theirs["run"]})).is_error
            with pytest.raises(MCPError):
                await client.read_resource(theirs["files"][0]["uri"])
