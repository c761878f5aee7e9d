"""Rows are changed here as someone with the database, but not the key, would change them."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connection, transaction
from django.utils import timezone

from codeact_app.effects import chain, ledger
from codeact_app.effects.verification import verify
from codeact_app.errors import Conflict, Invalid
from codeact_app.maintenance import keys, retention
from codeact_app.models import Approval, AuditEntry, Effect, Event, Execution, Link, Run, Seal
from codeact_app.runs import seals
from dashboard.operations import doctor
from tests.support.bank import batch

pytestmark = pytest.mark.slow


@pytest.fixture
def pay(desk, bank):
    async def refunds(*amounts):
        run = await desk.approve(await desk.run(batch(*amounts)))
        chain.link_seals()
        return run

    return refunds


@pytest.fixture
async def runs(pay):
    return [await pay(10, 20), await pay(30, 40), await pay(50, 60)]


def command(*arguments):
    call_command("verify", *arguments, stdout=(output := io.StringIO()))
    return output.getvalue()


def named():
    return {fault.run_id for fault in verify().faults}


def first_effect(run):
    return Effect.objects.filter(pk=run.effects.earliest("id").pk)


def change_event(run, kind, **changes):
    event = Event.objects.filter(run=run, type=kind).order_by("seq").first()
    Event.objects.filter(run=run, seq=event.seq).update(data=event.data | changes)


def add_effect(run):
    forged = run.effects.earliest("id")
    forged.pk, forged.index = None, 99
    forged.save()


def remove_effect_and_its_seals(run):
    Seal.objects.filter(row_id=str(first_effect(run).get().pk)).delete()
    first_effect(run).delete()


def reopen_effect(run):
    Seal.objects.filter(row_id=str(first_effect(run).get().pk), kind="outcome").delete()
    first_effect(run).update(outcome="unknown", result=None, exact_result="", ended_at=None)


def remove_run_and_its_seals(run):
    Seal.objects.filter(run_id=run.pk).delete()
    Run.objects.filter(pk=run.pk).delete()


def remove_every_trace(run):
    Link.objects.filter(body__contains=f'"seals": {{"{run.pk}"').delete()
    remove_run_and_its_seals(run)


def make_unreadable(run):
    with connection.cursor() as cursor:
        cursor.execute("UPDATE codeact_app_event SET data = '{' WHERE run_id = %s", [run.pk])


TAMPERING = {
    "amount": lambda run: first_effect(run).update(arguments={"customer": "c1", "amount": 1}),
    "outcome": lambda run: first_effect(run).update(outcome="failed"),
    "authority": lambda run: first_effect(run).update(authorised_by="teammate"),
    "time": lambda run: first_effect(run).update(at=timezone.now() - timedelta(days=1)),
    "approver": lambda run: run.approvals.update(decided_by="teammate"),
    "votes": lambda run: run.approvals.update(votes=()),
    "decision reopened": lambda run: run.approvals.filter(kind="code").update(status="pending"),
    "requester": lambda run: Run.objects.filter(pk=run.pk).update(requester_name="teammate"),
    "amount on the page": lambda run: change_event(run, "call.started", arguments={"amount": 1}),
    "approver on the page": lambda run: change_event(run, "approval.decided", decided_by="teammate"),
    "effect added": add_effect,
    "effect removed": lambda run: first_effect(run).delete(),
    "effect and seals removed": remove_effect_and_its_seals,
    "effect reopened": reopen_effect,
    "decision removed": lambda run: Approval.objects.filter(run=run, kind="code").delete(),
    "run removed": lambda run: Run.objects.filter(pk=run.pk).delete(),
    "run and seals removed": remove_run_and_its_seals,
    "run, seals and links removed": remove_every_trace,
    "unreadable": make_unreadable,
}


@pytest.mark.parametrize("how", TAMPERING)
async def test_tampering_is_found_and_only_its_run_is_named(runs, how):
    assert "Verified: 6 decisions and 6 effects." in command()
    TAMPERING[how](runs[1])
    assert named() == {runs[1].pk}
    with pytest.raises(Conflict, match=runs[1].pk):
        command()
    finding = doctor._finding("Proof", doctor._proof)
    assert finding.level == "FAULT" and runs[1].pk in finding.text


async def test_cutting_off_the_end_of_the_chain_shows_even_after_it_has_grown_again(runs, pay):
    remove_every_trace(runs[2])
    assert named() == {runs[2].pk}
    await pay(1, 2)
    await pay(3, 4)
    assert named() == {runs[2].pk}


async def test_a_head_that_was_written_down_shows_a_cut_by_someone_who_has_the_data_folder(runs, settings):
    head = command().split("Head: ")[1]
    assert "Verified" in command("--head", head)
    remove_every_trace(runs[2])
    (settings.CODEACT_DATA_DIR / chain.HEAD_FILE).unlink()
    assert "would not show" in command()
    with pytest.raises(Conflict, match="is gone"):
        command("--head", head)
    with pytest.raises(Invalid, match="a number, a colon"):
        command("--head", "7")


async def test_every_way_a_request_or_an_effect_ends_verifies(desk, bank):
    bank.trouble["c2"] = "loses the answer"
    script = batch(1, 2, 3)
    run = await desk.approve(await desk.run(script))
    await desk.approve(await bank.send_again(run, script))
    await desk.reject(await desk.propose("print('\\ud800 é')"), "No \0 thanks")
    await desk.approve(await desk.run(f"await send(to='{'x' * 5000}')"), arguments={"to": "y" * 5000})
    await desk.propose("1")
    assert {"done", "unknown", "skipped", "refused"} <= set(Effect.objects.values_list("outcome", flat=True))
    report = verify()
    assert report.faults == []
    assert report.checked["decision"] == Approval.objects.exclude(status="pending").count()
    assert report.checked["call"] == Effect.objects.count()


async def test_pruning_leaves_a_gap_that_verifies_and_does_not_bury_a_fault(runs):
    Run.objects.exclude(pk=runs[2].pk).update(status_at=timezone.now() - timedelta(days=40))
    TAMPERING["amount"](runs[1])

    pruned = retention.prune(timezone.now() - timedelta(days=30))

    assert (pruned.runs, pruned.kept_as_evidence, named()) == (1, [runs[1].pk], {runs[1].pk})
    assert not Seal.objects.filter(run_id=runs[0].pk).exists()
    command("--accept", "Corrected by hand")
    assert retention.prune(timezone.now() - timedelta(days=30)).runs == 1
    assert "Pruned: 2 runs" in command() and "2 decisions and 2 effects" in command()


async def test_accepting_a_fault_is_recorded_and_accepts_no_later_change(runs):
    TAMPERING["amount"](runs[0])
    assert f"(Ticket 12): Run {runs[0].pk}: effect" in command("--accept", "Ticket 12")
    assert AuditEntry.objects.get(kind="proof").after["reason"] == "Ticket 12"
    first_effect(runs[0]).update(arguments={"amount": 2})
    assert named() == {runs[0].pk}


async def test_keys_can_change_while_the_old_ones_are_kept(runs, pay, settings):
    old = settings.CODEACT_PROOF_KEYS
    keys.rotate_keys()
    settings.CODEACT_PROOF_KEYS = ["new"]
    with pytest.raises(Conflict, match="CODEACT_PROOF_KEYS"):
        command()
    settings.CODEACT_PROOF_KEYS = ["new", *old]
    await pay(1, 2)
    assert "8 decisions" in command()


async def test_a_seal_made_without_the_key_proves_nothing(runs):
    add_effect(runs[0])
    for row in seals.stored_in(runs[0].pk):
        Seal.objects.get_or_create(
            run_id=row.run_id,
            kind=row.kind,
            row_id=row.row_id,
            defaults={"mac": seals.sign(row.digest(), "guess")},
        )
    assert named() == {runs[0].pk}


def test_processes_that_write_link_and_verify_at_once_find_no_fault(make_agent, operator, monkeypatch):
    monkeypatch.setattr(chain, "SEALS_A_LINK", 3)
    agent, start = make_agent(), threading.Barrier(4)

    def work(_):
        start.wait()
        try:
            run = Run.objects.create(agent=agent, requester=operator)
            execution = Execution.objects.create(run=run, number=1)
            for index in range(8):
                effect = Effect(run=run, execution=execution, index=index, tool="refund", arguments={})
                for ended_at in (None, timezone.now()):
                    effect.ended_at = ended_at
                    with transaction.atomic():
                        ledger.save([effect])
                    assert verify().faults == []
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))
    assert verify().checked == {"call": 32, "outcome": 32}
