"""Holds a running script to what was approved: each call and file access passes, is refused, or asks."""

import json
from collections import Counter
from typing import Any

from codeact_app.agents.capabilities import lasting_mounts, shared_mounts
from codeact_app.approvals import requests
from codeact_app.approvals.rules import Scope
from codeact_app.models import Approval
from codeact_app.monty.analysis.effects import EffectSummary
from codeact_app.monty.supervision import Allow, FileAccess, Hold, HostCall, Refuse, Verdict
from codeact_app.worker.progress import Request, Stretch
from codeact_app.worker.steps import RunScript

MAX_REVIEWABLE_BYTES = 1024 * 1024
MAX_OPEN_REQUESTS = 200  # Calls held beyond these are asked about at a later pause.


class Gate:
    def __init__(self, step: RunScript, stretch: Stretch) -> None:
        capabilities = step.setup.capabilities
        execution = step.execution
        self._stretch = stretch
        self._tools = capabilities["tools"]
        self._shared = shared_mounts(capabilities)
        self._lasting = lasting_mounts(capabilities)
        self._standing = requests.in_force(step.approvals, capabilities)
        # An agent that runs code unasked has no approved summary to be held to.
        was_reviewed = any(each.kind == Approval.Kind.CODE for each in step.approvals)
        self._summary = EffectSummary.from_dict(execution.summary or {}) if was_reviewed else None
        self._scope = Scope.from_json(execution.scope) if execution.scope else None
        self._allowances: Counter[str] = Counter()
        for approval in self._standing.values():
            if approval.allowance:
                self._allowances[approval.subject["tool"]] += approval.allowance

    def on_call(self, call: HostCall) -> Verdict:
        key = f"call:{call.index}"
        if self._tools[call.tool]["asks"]:
            why = "always_require"
        elif self._summary and call.tool not in self._summary.tool_names:
            why = "not_in_summary"
        elif key in self._standing:
            why = self._standing[key].subject["why"]
        else:
            return Allow()
        used = self._stretch.allowance_used
        if key not in self._standing and used.get(call.tool, 0) < self._allowances[call.tool]:
            used[call.tool] = used.get(call.tool, 0) + 1
            return Allow()
        if len(json.dumps(call.arguments)) > MAX_REVIEWABLE_BYTES:
            return Refuse(
                f"The arguments of {call.tool} are over 1 MiB, which is too much for a person to review."
            )
        subject = {"tool": call.tool, "arguments": call.arguments, "index": call.index, "line": call.line}
        return self._ask(key, Approval.Kind.CALL, subject | {"why": why})

    def on_file(self, access: FileAccess) -> Verdict:
        """One decision covers the rest of the execution's reads, or writes, in that mount."""
        mount = access.mount_path
        if mount not in self._shared or self._summary is None:
            return Allow()
        writes = access.writes and mount in self._lasting
        if self._scope:
            if mount in (self._scope.writes if writes else self._scope.reads):
                return Allow()
        elif not writes or self._summary.names(access.effect, access.path):
            return Allow()
        subject = {
            "path": access.path,
            "mount_path": mount,
            "operation": access.operation if writes else "read",
            "line": access.line,
            "why": "outside_rule" if self._scope else "not_in_summary",
        }
        return self._ask(f"{'write' if writes else 'read'}:{mount}", Approval.Kind.FILE, subject)

    def _ask(self, key: str, kind: str, subject: dict[str, Any]) -> Verdict:
        approval = self._standing.get(key)
        if approval is None or approval.status == Approval.Status.PENDING:
            if approval or len(self._stretch.requests) < MAX_OPEN_REQUESTS:
                self._stretch.requests.setdefault(key, Request(kind, subject))
            return Hold()
        if approval.status == Approval.Status.REJECTED:
            return Refuse(requests.refusal(approval))
        # They differ after an edit, or where a default changed or is made afresh for each call.
        shown = approval.subject.get("arguments")
        return Allow(None if json.dumps(shown) == json.dumps(subject.get("arguments")) else shown)
