"""Every type of event, as the model of its `data`. docs/api.md lists them for clients.

Stored events are never rewritten, so a field that is added later needs a default.
"""

from typing import Any, ClassVar, Literal, get_args

from pydantic import ConfigDict, RootModel

from codeact_app.models.capabilities import Scope
from codeact_app.models.records import Record, omitted_if_empty
from codeact_app.models.runs import Supplied
from codeact_app.runs import wire


class Prompt(Record):
    type: ClassVar = "prompt"
    text: str
    by: str
    files: list[wire.Artifact]
    supplied: Supplied | None = omitted_if_empty()
    key: str | None = omitted_if_empty()  # A digest of a follow-up's idempotency key.


class RunStatus(Record):
    type: ClassVar = "run.status"
    status: wire.RunStatus
    error: str | None = omitted_if_empty()
    by: str | None = omitted_if_empty()


class RunRetried(Record):
    type: ClassVar = "run.retried"
    by: str


class RunGranted(Scope):
    type: ClassVar = "run.granted"
    id: str = ""
    by: str


class GrantEnded(Record):
    type: ClassVar = "run.grant_ended"
    id: str
    reason: str
    by: str | None = None  # Who withdrew it.


class MessageDelta(Record):
    type: ClassVar = "message.delta"
    turn: int
    text: str


class MessageDiscarded(Record):
    type: ClassVar = "message.discarded"
    turn: int


class MessageCompleted(Record):
    type: ClassVar = "message.completed"
    turn: int
    text: str
    reasoning: str = ""
    input_tokens: int
    output_tokens: int
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    scripted: bool


class ModelRetry(Record):
    type: ClassVar = "model.retry"
    attempt: int
    seconds: float
    reason: str


class ModelNotice(Record):
    type: ClassVar = "model.notice"
    kind: Literal["budget", "context", "image"]
    about: str
    text: str


class HistoryShortened(Record):
    type: ClassVar = "history.shortened"
    summary: str  # Empty if only old outputs were trimmed.


class ToolsLookedUp(Record):
    type: ClassVar = "tools.looked_up"
    query: str


class _OfExecution(Record):
    execution: str


class ExecutionProposed(_OfExecution):
    type: ClassVar = "execution.proposed"
    number: int
    code: str
    summary: dict[str, Any] | None
    diagnostics: list[dict[str, Any]]


class ExecutionStarted(_OfExecution):
    type: ClassVar = "execution.started"
    resumed: bool


class ExecutionPaused(_OfExecution):
    type: ClassVar = "execution.paused"


class WaitingForMemory(_OfExecution):
    type: ClassVar = "execution.waiting_for_memory"
    waiting: bool


class ExecutionOutput(_OfExecution):
    type: ClassVar = "execution.output"
    text: str


class Fault(Record):
    message: str
    line: int | None


class ExecutionFinished(_OfExecution):
    type: ClassVar = "execution.finished"
    status: str
    value: str | None
    error: Fault | None
    seconds: float


class _OfCall(_OfExecution):
    index: int
    tool: str


class CallStarted(_OfCall):
    type: ClassVar = "call.started"
    arguments: dict[str, Any]
    line: int | None


class CallFinished(_OfCall):
    type: ClassVar = "call.finished"
    result: str | None
    error: str | None
    seconds: float
    outcome: Literal["done", "failed", "unknown"] | None = None


class CallRefused(_OfCall):
    type: ClassVar = "call.refused"
    reason: str
    arguments: dict[str, Any] = {}
    line: int | None = None


class CallSkipped(_OfCall):
    type: ClassVar = "call.skipped"
    arguments: dict[str, Any]
    line: int | None
    result: str


class FileWriting(_OfExecution):
    type: ClassVar = "file.writing"
    path: str
    mount_path: str
    operation: str


class PreviewedCall(Record):
    tool: str
    arguments: dict[str, Any]
    line: int | None


class PreviewRan(_OfExecution):
    type: ClassVar = "preview.ran"
    approval: str
    by: str
    edited_code: str | None
    calls: list[str]  # The tools' names.
    made: list[PreviewedCall] = []
    stopped_at: str | None


class LookedAhead(_OfExecution):
    type: ClassVar = "execution.looked_ahead"
    made: list[PreviewedCall]  # Read-only calls, which a look-ahead really makes.


class _OfApproval(RootModel[wire.Approval]):
    model_config = ConfigDict(defer_build=True)


class ApprovalRequested(_OfApproval):
    type: ClassVar = "approval.requested"


class ApprovalUpdated(_OfApproval):
    type: ClassVar = "approval.updated"


class ApprovalDecided(_OfApproval):
    type: ClassVar = "approval.decided"


class ArtifactCreated(wire.Artifact):
    type: ClassVar = "artifact.created"


class ArtifactPreserved(wire.Artifact):
    type: ClassVar = "artifact.preserved"


class ArtifactDeleted(wire.Artifact):
    type: ClassVar = "artifact.deleted"


class ArtifactRestored(wire.Artifact):
    type: ClassVar = "artifact.restored"
    by: str


EventData = (
    Prompt
    | RunStatus
    | RunRetried
    | RunGranted
    | GrantEnded
    | MessageDelta
    | MessageDiscarded
    | MessageCompleted
    | ModelRetry
    | ModelNotice
    | HistoryShortened
    | ToolsLookedUp
    | ExecutionProposed
    | ExecutionStarted
    | ExecutionPaused
    | WaitingForMemory
    | ExecutionOutput
    | ExecutionFinished
    | LookedAhead
    | CallStarted
    | CallFinished
    | CallRefused
    | CallSkipped
    | FileWriting
    | PreviewRan
    | ApprovalRequested
    | ApprovalUpdated
    | ApprovalDecided
    | ArtifactCreated
    | ArtifactPreserved
    | ArtifactDeleted
    | ArtifactRestored
)
BY_TYPE: dict[str, type[EventData]] = {shape.type: shape for shape in get_args(EventData)}
