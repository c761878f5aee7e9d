import threading

import pytest

from codeact_app.tools.http import sender
from tests.tools.mcp_server import make_server, serving
from tests.tools.rows import outcome_of, row
from tests.tools.test_mcp import reviewed

CALL = "await it()"


def refund(web, **keys):
    return row("http", url=f"{web.url}/refund", method="POST", **keys)


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ((201, {}, b"{}"), "done"),
        ((200, {"content-length": "50"}, b"cut"), "done"),
        ((200, {}, b"x" * 2000), "done"),
        ((422, {}, b"no"), "failed"),
        ((422, {}, b"x" * 2000), "failed"),
        ((429, {}, b""), "failed"),
        ((429, {"retry-after": "3600"}, b""), "failed"),
        ((504, {}, b""), "unknown"),
        (None, "unknown"),
        ((303, {"location": "/receipt"}, b""), "done"),
        ((303, {"location": "/missing"}, b""), "unknown"),
        ((303, {"location": "https://elsewhere.invalid/"}, b""), "unknown"),
        ((302, {"location": "/sign-in"}, b""), "unknown"),
        ((307, {"location": "/missing"}, b""), "failed"),
    ],
)
async def test_a_post_is_called_failed_only_if_it_certainly_did_not_happen(web, reply, outcome):
    web.routes.update({"/refund": reply, "/missing": (404, {}, b"")})
    result = await outcome_of(CALL, refund(web, max_result_bytes=1000))
    assert result.outcome == outcome
    assert not result.error or ("may still have happened" in result.error) == (outcome == "unknown")
    assert [sent["target"] for sent in web.requests].count("/refund") == 1


async def test_a_request_that_is_never_sent_failed(web, settings):
    settings.CODEACT_PRIVATE_HOSTS = []
    assert (await outcome_of(CALL, refund(web))).outcome == "failed"


@pytest.mark.parametrize(("status", "outcome"), [(200, "done"), (400, "failed"), (502, "unknown")])
async def test_a_general_fetch_returns_any_status_and_still_tells_its_outcome(web, status, outcome):
    web.routes["/"] = (status, {}, b"")
    result = await outcome_of(f"await it(url='{web.url}/')", row("http", domains=[web.url], methods=["POST"]))
    assert (result.value["status"], result.outcome) == (status, outcome)


@pytest.mark.parametrize(("read_only", "outcome"), [(False, "unknown"), (True, "failed")])
async def test_only_a_tool_that_changes_things_may_have_acted_before_its_timeout(web, read_only, outcome):
    release = threading.Event()
    web.routes["/refund"] = lambda request: release.wait(30) and None
    result = await outcome_of(CALL, refund(web, timeout_seconds=0.2, read_only=read_only))
    release.set()
    assert "timed out" in result.error
    assert (result.outcome, "may still have happened" in result.error) == (outcome, not read_only)


@pytest.mark.parametrize("retry_after", ["0", "Wed, 21 Oct 2015 07:28:00 GMT"])
async def test_a_429_is_waited_out_and_the_same_key_is_sent_again(web, monkeypatch, retry_after):
    monkeypatch.setattr(sender, "MIN_WAIT_SECONDS", 0.01)
    replies = iter([(429, {"retry-after": retry_after}, b"")] * 2 + [(200, {}, b"paid")])
    web.routes["/refund"] = lambda request: next(replies)
    result = await outcome_of(CALL, refund(web, idempotency_header="Idempotency-Key"), key="effect-7")
    assert (result.outcome, result.value) == ("done", "paid")
    assert [sent["headers"]["idempotency-key"] for sent in web.requests] == ["effect-7"] * 3


async def test_waiting_does_not_use_up_the_timeout(web):
    replies = iter([(429, {"retry-after": "1.5"}, b""), (200, {}, b"paid")])
    web.routes["/refund"] = lambda request: next(replies)
    assert (await outcome_of(CALL, refund(web, timeout_seconds=1.4))).value == "paid"


async def test_without_a_key_from_the_supervisor_each_call_has_its_own(web):
    for _ in range(2):
        await outcome_of(CALL, refund(web, idempotency_header="Idempotency-Key"))
    assert len({sent["headers"]["idempotency-key"] for sent in web.requests}) == 2


async def test_an_mcp_call_failed_only_if_it_was_not_made(web):
    with serving(make_server()) as url:
        tool = await reviewed("add", "whoami", "slow", url=url, max_result_bytes=1000)
        assert (await outcome_of("await it_add(a=1)", tool)).outcome == "done"
        assert (await outcome_of("await it_slow(size=2000)", tool)).outcome == "done"
        assert (await outcome_of("await it_whoami(fail=True)", tool)).outcome == "unknown"
    assert (await outcome_of("await it_add(a=1)", tool)).outcome == "failed"
