"""Checks one ended job against the guarantees, from its ledger entries and what the API says."""

import hashlib
from collections import Counter
from datetime import datetime

_VERDICTS = {"approve": "approved", "reject": "rejected"}


def audit(job, effects, client):
    """Returns counts of what the job went through."""
    events = client.events(job.run)
    of = {}
    for event in events:
        of.setdefault(event["type"], []).append(event["data"])
    run = client.run(job.run)
    assert run["status"] == "completed" or (job.cancels and run["status"] == "cancelled")
    assert client.pending(job.run) == []

    assert [event["seq"] for event in events] == list(range(1, len(events) + 1)), "seq has a gap"
    assert job.watched == events[: len(job.watched)], "the socket and the table disagree"
    assert len(job.watched) >= job.last_seq, "the socket missed the end"
    if run["status"] == "completed":
        assert _last_text(events) == run["answer"] == " ".join(f"w{n}" for n in range(20))

    cards = _check_decisions(job, of.get("approval.requested", []), of.get("approval.decided", []))
    endings = {each["execution"]: each["status"] for each in of.get("execution.finished", [])}
    proposed = of.get("execution.proposed", [])
    assert len(proposed) == len(endings) == len(of.get("execution.finished", []))
    assert len(proposed) <= len(job.scripts) * len(of["prompt"])
    made = {effect["step"]: effect for effect in effects}
    assert len(made) == len(effects), f"an effect was repeated: {effects}"
    assert made.keys() <= {each["arguments"]["step"] for each in of.get("call.started", [])}, (
        "unrecorded effect"
    )
    for execution in proposed:
        own = [card for card in cards if card["execution"] == execution["execution"] or job.kind == "resent"]
        status, steps = endings[execution["execution"]], job.scripts[execution["code"]]
        assert status in (
            "failed" if job.kind == "resent" else "succeeded",
            "rejected",
            "interrupted",
            "cancelled",
        )
        _check_effects(steps, made, own, status)
        if status == "succeeded" and "/output/" in execution["code"]:
            [artifact] = client.artifacts(job.run)
            assert client.download(artifact) == job.name.encode()
            assert artifact["sha256"] == hashlib.sha256(job.name.encode()).hexdigest()

    return Counter(endings.values()) + Counter(
        effects=len(effects),
        plans=sum(card["kind"] == "plan" for card in cards),
        skipped_repeats=len(of.get("call.skipped", [])),
        unasked_tips=sum(step.startswith("tip") for step in made.keys() - _approved(cards).keys()),
        asked_tips=sum(call.get("why") == "cap" for card in cards for call in card.get("calls", [card])),
        pauses=len(of.get("execution.paused", [])),
        decisions=len(cards),
        lost_races=sum(attempt.status == 409 for attempt in job.attempts),
        unanswered_decisions=sum(attempt.status is None for attempt in job.attempts),
        socket_cuts=job.cuts,
    )


def _check_decisions(job, requested, decided):
    cards = {card["id"]: card for card in decided}
    assert sorted(card["id"] for card in requested) == sorted(card["id"] for card in decided)
    assert {attempt.approval for attempt in job.attempts} <= cards.keys(), "a request that was shown is lost"
    for card in decided:
        attempts = [attempt for attempt in job.attempts if attempt.approval == card["id"]]
        assert {attempt.status for attempt in attempts} <= {200, 409, None}, attempts
        acknowledged = [attempt for attempt in attempts if attempt.status == 200]
        assert len(acknowledged) <= 1, f"two decisions won: {attempts}"
        if acknowledged or card["status"] in _VERDICTS.values():
            candidates = acknowledged or [attempt for attempt in attempts if attempt.status is None]
            outcomes = [(_VERDICTS[attempt.decision], attempt.by) for attempt in candidates]
            assert (card["status"], card["decided_by"]) in outcomes, f"{card} was not decided by {attempts}"
    return decided


def _approved(cards):
    """When each step, and "code", was first approved."""
    return {
        call["arguments"]["step"] if "arguments" in call else "code": card["decided_at"]
        for card in reversed(cards)
        if card["status"] == "approved"
        for call in card.get("calls", [card])
    }


def _check_effects(steps, made, cards, status):
    approved = _approved(cards)
    needs = {step: {"code", step} if step.startswith("pay") else {"code"} for step in steps}
    allowed = {step for step in steps if needs[step] <= approved.keys()}
    assert steps & made.keys() <= allowed, f"an effect was not approved: {made}"
    for step in steps & made.keys():
        for need in needs[step]:
            assert datetime.fromisoformat(approved[need]).timestamp() <= made[step]["at"], "it came too early"
    if status == "succeeded":
        sure = {step for step in allowed if step in approved or not step.startswith("tip")}
        assert sure <= made.keys(), f"an approved effect is missing: {made}"


def _last_text(events):
    text = ""
    for event in events:
        if event["type"] == "message.delta":
            text += event["data"]["text"]
        elif event["type"] in ("message.discarded", "prompt"):
            text = ""
    return text
