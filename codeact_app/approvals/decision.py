"""The one function that says whether a script's call or file access may go on.

The gate, the look-ahead and an admin's trial of a policy all ask here.
"""

import json
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from codeact_app.approvals import policies, requests, rules
from codeact_app.approvals.authority import Authority, Basis, Row, Via, mark_of
from codeact_app.approvals.policies import Ruling, Then
from codeact_app.effects.caps import Charge
from codeact_app.effects.ledger import identity
from codeact_app.effects.repeats import Earlier
from codeact_app.models import Approval, Effect, Policy
from codeact_app.models.subjects import Why
from codeact_app.monty import FileAccess, HostCall
from codeact_app.monty.schema import json_text
from codeact_app.monty.schema.sizes import off_the_loop_if_large

MAX_REVIEWABLE_BYTES = 1024 * 1024
_UNSETTLED = (
    "This call was not made: it repeats one whose outcome is unknown, and no reviewer said to make it again."
)


@dataclass(frozen=True, slots=True)
class Permit:
    basis: Basis
    earlier: Earlier | None = None
    arguments: dict[str, Any] | None = None  # What a person was shown, where the call's own differ.
    charges: tuple[Charge, ...] = ()

    @property
    def unlimited(self) -> bool:
        """Whether making the call uses nothing up: no row, allowance or cap."""
        return not self.charges and self.basis.via not in (Via.PERSON, Via.ALLOWANCE)


@dataclass(frozen=True, slots=True)
class Skip:
    """A repeat that is not made. The script gets the earlier result."""

    basis: Basis
    earlier: Earlier


@dataclass(frozen=True, slots=True)
class Deny:
    basis: Basis
    reason: str
    earlier: Earlier | None = None


@dataclass(frozen=True, slots=True)
class Ask:
    why: Why
    policy: Policy | None = None  # Says whom to ask, and how many.
    earlier: Earlier | None = None
    waiting_on: str | None = None  # The key of a request that asks this already.


Ruled = Permit | Skip | Deny | Ask


async def decide(request: HostCall | FileAccess, authority: Authority) -> Ruled:
    if isinstance(request, FileAccess):
        return _file(request, authority)
    tool = authority.setup.capabilities.tools[request.tool]
    earlier = None if tool.read_only or tool.repeatable else await authority.take_earlier(request)
    ruled = await _call(request, earlier, authority)
    if isinstance(ruled, Ask) and await _too_long(request.arguments):
        reason = f"The arguments of {request.tool} are over 1 MiB, which is too much for a person to review."
        ruled = Deny(Basis(Via.SYSTEM), reason)
    if earlier and not isinstance(ruled, Ask):
        authority.used.marks.add(mark_of(earlier))
    return replace(ruled, earlier=earlier) if earlier else ruled


async def _too_long(arguments: dict[str, Any]) -> bool:
    """As JSON."""
    lengths = accumulate(map(len, json_text.pieces(arguments, json.JSONEncoder())))
    return await off_the_loop_if_large(arguments, any, (length > MAX_REVIEWABLE_BYTES for length in lengths))


def repeated(earlier: Earlier | None) -> Any:
    """The outcome of the effect that a call repeats, or None if it is no repeat."""
    return str(earlier.outcome) if earlier and earlier.outcome != Effect.Outcome.FAILED else None


async def _call(call: HostCall, earlier: Earlier | None, authority: Authority) -> Ruled:
    if (row := await authority.take_row(call, repeated(earlier))) and (
        ruled := await _by_row(call, row, earlier, authority)
    ):
        return ruled
    ruling = await _ruling_on(call.tool, call.arguments, authority)
    if ruling and ruling.then == Then.DENY:
        return _denied(ruling)
    asking = ruling.policy if ruling and ruling.then == Then.ASK else None
    if repeated(earlier):
        return Ask("repeat", asking)
    if asking:
        return Ask("policy", asking)
    named = authority.summary is None or call.tool in authority.summary.tool_names
    if ruling and not named:
        # What a person approves is not counted against a cap, so those who guard the cap decide.
        return Ask("not_in_summary", _capping(call, ruling.charges[0], authority) if ruling.charges else None)
    if ruling:
        if ruling.charges and (over := await authority.caps.take(ruling.charges)):
            return Ask("cap", _capping(call, over, authority))
        return Permit(Basis(Via.POLICY, ruling.policy.name), charges=ruling.charges)
    asks = authority.setup.capabilities.tools[call.tool].asks
    if named and not asks:
        return Permit(authority.script)
    if not await authority.was_refused(call) and (basis := authority.use_allowance(call.tool)):
        return Permit(basis)
    return Ask("always_require" if asks else "not_in_summary")


def _capping(call: HostCall, charge: Charge, authority: Authority) -> Policy:
    return next(each for each in authority.setup.policies[call.tool] if each.name == charge.policy)


async def _by_row(call: HostCall, row: Row, earlier: Earlier | None, authority: Authority) -> Ruled | None:
    """None if the row no longer suffices, because a policy now wants other approvers or more of them."""
    approval, shown = row.approval, row.call.arguments
    if approval.status == Approval.Status.PENDING:
        return Ask(row.call.why, waiting_on=approval.key)
    authority.used.marks.add(row.mark)
    basis = Basis.of(approval)
    if approval.status == Approval.Status.REJECTED:
        return Deny(basis, requests.refusal(approval))
    if row.choice == "exclude":
        return Deny(
            basis,
            f"Left out by a reviewer: {approval.reason}" if approval.reason else "Left out by a reviewer.",
        )
    if earlier and row.call.earlier and row.choice != "repeat":
        happened = row.call.earlier == "done" or row.choice == "happened"
        return Skip(basis, earlier) if happened else Deny(basis, _UNSETTLED)
    ruling = await _ruling_on(call.tool, shown, authority)
    if ruling and ruling.then == Then.DENY:
        return _denied(ruling)
    if not satisfies(approval, ruling):
        return None
    same = identity(call.tool, shown) == identity(call.tool, call.arguments)
    return Permit(basis, arguments=None if same else shown)


async def _ruling_on(tool: str, arguments: dict[str, Any], authority: Authority) -> Ruling | None:
    return await policies.ruling(authority.setup, tool, arguments, authority.run_id, authority.at)


def satisfies(approval: Approval, ruling: Ruling | None) -> bool:
    """Whether an approval has the approvers that a policy asks for."""
    if ruling is None or ruling.then == Then.ALLOW:
        return True
    policy = ruling.policy
    right_people = policy.approvers_id in (None, approval.approvers_id)
    return ruling.then == Then.ASK and right_people and approval.required >= policy.required_approvals


def _denied(ruling: Ruling) -> Deny:
    return Deny(Basis(Via.POLICY, ruling.policy.name), f"Denied by the policy {ruling.policy.name}.")


def _file(access: FileAccess, authority: Authority) -> Ruled:
    """A request covers the rest of the script's reads, writes, deletes or moves in one mount."""
    mount = authority.setup.capabilities.mounts[access.mount_path]
    if not mount.shared or authority.summary is None:
        return Permit(authority.script)
    effect = access.effect if mount.lasting else "read"
    if authority.scope:
        named = rules.covers(authority.scope, effect, access.path, access.mount_path)
    else:
        named = effect == "read" or authority.summary.names(effect, access.path)
    approval = authority.standing.get(key := requests.file_key(effect, access.mount_path))
    if named or (approval is None and (effect, access.path) in authority.planned_files):
        return Permit(authority.script)
    if approval is None or approval.status == Approval.Status.PENDING:
        return Ask(
            "outside_rule" if authority.scope else "not_in_summary", waiting_on=key if approval else None
        )
    if approval.status == Approval.Status.REJECTED:
        return Deny(Basis.of(approval), requests.refusal(approval))
    return Permit(Basis.of(approval))
