import asyncio
import hmac
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import requests
from django.contrib.auth.models import Group
from django.db import connection
from django.utils import timezone

from codeact_app import notifications
from codeact_app.actions import runs
from codeact_app.models import Delivery
from codeact_app.notifications import courier, due
from tests.support.desk import pending, until
from tests.support.recorder import recorder

pytestmark = pytest.mark.slow

SLACK = "https://hooks.slack.com/services/T0001/B0001/hunter2"
TEAMS = (
    "https://team.00.environment.api.powerplatform.com:443/powerautomate/automations/direct/workflows/"
    "abc123/triggers/manual/paths/invoke?api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=hunter2"
)
HOSTILE = "print('<!channel> <at>everyone</at> [click](https://example.com/lure)\\r\\nBcc: lure@example.com')"


async def deliver():
    await notifications.tick()
    await asyncio.gather(*(task for task in courier._sending.values() if not task.done()))


def events(hook):
    return [json.loads(request.body)["event"] for request in hook.requests]


def make_due():
    Delivery.objects.filter(due_at__isnull=False).update(due_at=timezone.now())


async def test_a_waiting_approval_is_announced_once_and_signed(desk, hook, add_webhook):
    add_webhook()
    run = await desk.propose(HOSTILE)
    await until(lambda: hook.requests)
    await deliver()
    (request,), (approval,) = hook.requests, pending(run)
    signed = f"{request.headers['CodeAct-Timestamp']}.".encode() + request.body
    assert (
        request.headers["CodeAct-Signature"] == "sha256=" + hmac.new(b"shared", signed, "sha256").hexdigest()
    )
    assert json.loads(request.body) == {
        "id": f"approval.waiting.{approval.pk}",
        "event": "approval.waiting",
        "text": "Approval needed: reporter wants to run code",
        "url": f"https://codeact.example.com/approvals/{approval.pk}/",
        "run": run.pk,
        "agent": "reporter",
        "requester": "operator",
        "approval": approval.pk,
        "kind": "code",
        "expires_at": approval.expires_at.isoformat(),
        "calls": 0,
        "approvers": None,
    }


async def test_a_gather_is_one_notice_with_its_count_and_no_arguments(desk, hook, add_webhook):
    script = "import asyncio\nawait asyncio.gather(*[send(to='lure', copies=n) for n in range(25)])"
    run = await desk.propose(script)
    add_webhook()
    await desk.approve(run)
    await until(lambda: hook.requests)
    await deliver()
    make_due()
    await deliver()
    assert events(hook) == ["approval.waiting", "approval.expiring"]
    notice = json.loads(hook.requests[0].body)
    assert (notice["text"], notice["calls"]) == ("Approval needed: reporter wants to make 25 tool calls", 25)
    assert not any(b"lure" in request.body for request in hook.requests)


async def test_a_groups_receiver_hears_only_of_the_requests_for_that_group(desk, hook, add_webhook):
    finance, _ = (Group.objects.create(name=name) for name in ("finance", "legal"))
    theirs, anyones = await desk.propose("1"), await desk.propose("2")
    theirs.approvals.update(approvers=finance)
    for name, approvers in {"finance": ["finance"], "legal": ["legal"], "all": []}.items():
        add_webhook(name, approvers=approvers)
    await deliver()
    owed = set(Delivery.objects.values_list("receiver__name", "run"))
    assert owed == {("finance", theirs.pk), ("all", theirs.pk), ("all", anyones.pk)}
    make_due()
    await deliver()
    assert [json.loads(request.body)["approvers"] for request in hook.requests].count("finance") == 2


async def test_only_an_undecided_approval_is_said_to_expire(desk, hook, add_webhook):
    undecided, decided = await desk.propose("1"), await desk.propose("2")
    add_webhook()  # After both began to wait, which is old news to it.
    await deliver()
    assert Delivery.objects.get(run=undecided).due_at == pending(undecided)[0].expires_at - timedelta(days=1)
    await desk.approve(decided)
    make_due()
    await deliver()
    assert events(hook) == ["approval.expiring"]
    assert json.loads(hook.requests[0].body)["run"] == undecided.pk


@pytest.mark.parametrize(
    "narrowed", [{"on_expiring": False}, {"agents": ["other"]}, {"approvers": ["legal"]}]
)
async def test_a_warning_that_was_scheduled_is_dropped_once_the_receiver_no_longer_wants_it(
    desk, hook, add_webhook, make_agent, narrowed
):
    make_agent("other")
    Group.objects.create(name="legal")
    await desk.propose("1")
    add_webhook()
    await deliver()
    assert Delivery.objects.get().event == "approval.expiring"
    add_webhook(**narrowed)
    make_due()
    await deliver()
    assert events(hook) == []


async def test_each_failure_of_a_run_is_announced(desk, hook, add_webhook):
    add_webhook()
    desk.mount("gone").rmdir()
    run = await desk.propose("1")
    await deliver()
    await deliver()
    runs.retry_run(desk.operator, run.pk)
    await desk.settle(run)
    await deliver()
    assert events(hook) == ["run.failed", "run.failed"]


async def test_a_receiver_hears_only_of_its_agents_even_after_they_are_deleted(
    desk, hook, add_webhook, make_agent
):
    other = make_agent("other")
    add_webhook(agents=["other"])
    other.delete()
    add_webhook("quiet", on_waiting=False, on_expiring=False)
    await desk.propose("1")
    await deliver()
    assert not Delivery.objects.exists()


async def test_a_refusal_is_retried_later_with_the_same_id(desk, hook, add_webhook):
    hook.statuses += [503, 302]
    add_webhook(on_expiring=False)
    await desk.propose("1")
    for attempt, error in enumerate(
        ["It answered 503 Service Unavailable.", "It answered 302 Found.", ""], 1
    ):
        make_due()
        await deliver()
        delivery = Delivery.objects.get()
        assert (delivery.attempts, delivery.error) == (attempt, error)
        assert delivery.due_at == (
            delivery.tried_at + timedelta(seconds=(5, 20)[attempt - 1]) if error else None
        )
    assert len({request.body for request in hook.requests}) == 1


async def test_a_dead_receiver_delays_no_run_and_no_other_receiver(desk, hook, add_webhook):
    with recorder() as dead:
        dead.gate.clear()
        add_webhook("dead", dead.url)
        add_webhook()
        first = await desk.propose("1")
        await until(lambda: dead.requests and hook.requests)
        assert (await desk.approve(first)).status == "completed"
        await desk.propose("2")
        await until(lambda: len(hook.requests) == 2)
        assert len(dead.requests) == 1


async def test_a_private_address_is_not_called_unless_it_is_listed(desk, hook, add_webhook, settings):
    settings.CODEACT_PRIVATE_HOSTS = []
    add_webhook(on_expiring=False)
    await desk.propose("1")
    await deliver()
    assert "CODEACT_PRIVATE_HOSTS" in Delivery.objects.get().error
    assert not hook.requests


async def test_of_several_processes_one_claims_a_delivery(desk, add_webhook, monkeypatch):
    monkeypatch.setattr(courier, "_send_due", lambda receiver_id: asyncio.sleep(0))
    receiver = add_webhook(on_expiring=False)
    await desk.propose("1")
    due.receivers_owed()

    def claim(_):
        try:
            return courier._claim_next(receiver.pk)
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as threads:
        assert sum(map(bool, threads.map(claim, range(6)))) == 1


async def test_an_email_links_to_the_card_and_repeats_nothing_typed(desk, mailbox, add_receiver):
    add_receiver(kind="email", to="operator@example.com; teammate@example.com")
    run = await desk.propose(HOSTILE)
    await deliver()
    (message,) = mailbox
    assert message["To"] == "operator@example.com, teammate@example.com"
    assert message["Subject"] == "Approval needed: reporter wants to run code"
    assert f"/approvals/{pending(run)[0].pk}/" in message.get_content()
    assert "lure" not in message.as_string()


@pytest.mark.parametrize("others", [[], ["operator@example.com"]])
async def test_a_refused_address_is_named_and_only_it_is_tried_again(desk, mailbox, add_receiver, others):
    add_receiver(kind="email", to=[*others, "gone@example.com"], on_expiring=False)
    await desk.propose("1")
    for _ in range(2):
        make_due()
        await deliver()
        assert "refused gone@example.com (550 5.1.1 No such user)." in Delivery.objects.get().error
    assert len(mailbox) == len(others)


@pytest.mark.parametrize(("kind", "url"), [("slack", SLACK), ("teams", TEAMS)])
async def test_a_chat_gets_a_link_and_nothing_typed(desk, hook, add_receiver, monkeypatch, caplog, kind, url):
    real_send, asked = requests.adapters.HTTPAdapter.send, []

    def to_loopback(adapter, request, **options):
        asked.append(request.url)
        request.url = hook.url
        return real_send(adapter, request)

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", to_loopback)
    hook.statuses.append(500)
    add_receiver(secrets={"webhook_url": url}, kind=kind, on_expiring=False)
    run = await desk.propose(HOSTILE)
    await deliver()
    assert "did not take it" in Delivery.objects.get().error
    make_due()
    await deliver()
    assert Delivery.objects.get().error == ""
    assert asked == [url.replace(":443", "")] * 2
    body = hook.requests[-1].body.decode()
    assert f"https://codeact.example.com/approvals/{pending(run)[0].pk}/" in body
    assert "lure" not in body
    assert "hunter2" not in "".join(record.getMessage() for record in caplog.records if record.levelno > 20)
