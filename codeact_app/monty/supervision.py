"""What a host can see and decide while a script runs."""

from dataclasses import dataclass, field
from typing import Any, Literal

from codeact_app.monty.errors import CallOutcome
from codeact_app.monty.variables import Variables

FileEffect = Literal["read", "write", "delete", "move"]
_FILE_EFFECTS: dict[str, FileEffect] = {
    "read": "read",
    "delete": "delete",
    "rmdir": "delete",
    "rename": "move",
}


@dataclass(frozen=True, slots=True)
class HostCall:
    """A script's call to a host tool, with its validated arguments in JSON form."""

    index: int  # Counts calls from 1, and stays the same across pauses.
    tool: str
    arguments: dict[str, Any]
    line: int | None = None


@dataclass(frozen=True, slots=True)
class CallResult:
    seconds: float
    value: Any = None  # What the script received.
    error: str | None = None  # What the script was told.
    exception: BaseException | None = None  # The real error, for the host's log only.
    outcome: CallOutcome = "done"  # "done" with an `error`: it happened, but its result could not be used.


@dataclass(frozen=True, slots=True)
class FileAccess:
    """A file operation about to happen. A rename is reviewed once for each of its two paths."""

    path: str  # Normalised sandbox path.
    mount_path: str
    operation: Literal["read", "write", "append", "delete", "rename", "mkdir", "rmdir"]
    size: int = 0  # Bytes about to be written.
    line: int | None = None
    moved_to: str | None = None  # On a rename's first path.
    moved_from: str | None = None  # On its second.
    replaces: bool = False  # On its second, if something is there already.
    # Only for `file_changing`: what a write or append brings, and where it goes if not at the end.
    content: bytes = field(default=b"", repr=False)
    offset: int | None = None

    @property
    def effect(self) -> FileEffect:
        """A rename deletes what it replaces."""
        return "delete" if self.replaces else _FILE_EFFECTS.get(self.operation, "write")

    @property
    def writes(self) -> bool:
        return self.operation != "read"


@dataclass(frozen=True, slots=True)
class Allow:
    arguments: dict[str, Any] | None = None  # Replaces a call's arguments; validated like the script's own.
    key: str | None = None  # What `idempotency_key()` gives the tool.


@dataclass(frozen=True, slots=True)
class Answer:
    """The script gets this value as the call's result, and no tool is called."""

    value: Any


@dataclass(frozen=True, slots=True)
class StandIn:
    """Only in a look-ahead: the script gets a made-up result, and no tool is called."""


@dataclass(frozen=True, slots=True)
class Refuse:
    """The script gets a catchable error with this reason."""

    reason: str
    error: type[Exception] = PermissionError


@dataclass(frozen=True, slots=True)
class Hold:
    """Pause the script. The same request is reviewed again when it resumes."""


Verdict = Allow | Answer | StandIn | Refuse | Hold


class Supervisor:
    """Observes and gates one execution. Every method runs on the caller's event loop, in order.

    An exception raised here stops the sandbox and its host calls, and reaches the caller unchanged.
    """

    def output(self, text: str) -> None:
        """Printed text, as it happens and uncapped."""

    def waiting_for_memory(self, waiting: bool) -> None:
        """The script has been stopped until other scripts free memory, or now goes on. Must not raise."""

    async def review_call(self, call: HostCall) -> Verdict:
        return Allow()

    async def call_started(self, call: HostCall) -> None:
        """Awaited before the tool is invoked, with the arguments that it will get."""

    async def call_finished(self, call: HostCall, result: CallResult) -> None:
        """Awaited before the script sees the result."""

    async def review_file(self, access: FileAccess) -> Verdict:
        return Allow()

    async def file_changing(self, access: FileAccess) -> None:
        """Awaited just before an allowed change to a host folder. A rename comes once, for its target."""

    async def past_effects(self, tool: str | None) -> list[dict[str, Any]]:
        """What a script's `past_effects()` returns: each with `tool`, `arguments`, `outcome` and `result`."""
        return []


class Relay(Supervisor):
    """Passes everything on to another supervisor. Subclasses step in where they need to."""

    def __init__(self, supervisor: Supervisor) -> None:
        self.supervisor = supervisor

    def output(self, text: str) -> None:
        self.supervisor.output(text)

    def waiting_for_memory(self, waiting: bool) -> None:
        self.supervisor.waiting_for_memory(waiting)

    async def review_call(self, call: HostCall) -> Verdict:
        return await self.supervisor.review_call(call)

    async def call_started(self, call: HostCall) -> None:
        await self.supervisor.call_started(call)

    async def call_finished(self, call: HostCall, result: CallResult) -> None:
        await self.supervisor.call_finished(call, result)

    async def review_file(self, access: FileAccess) -> Verdict:
        return await self.supervisor.review_file(access)

    async def file_changing(self, access: FileAccess) -> None:
        await self.supervisor.file_changing(access)

    async def past_effects(self, tool: str | None) -> list[dict[str, Any]]:
        return await self.supervisor.past_effects(tool)


@dataclass(frozen=True, slots=True)
class ScriptError:
    message: str  # "NameError: ...", with a hint where Monty lacks a feature.
    line: int | None = None


@dataclass(frozen=True, slots=True)
class FileChange:
    """A path in a read-write mount that this execution wrote or removed."""

    path: str
    deleted: bool = False


@dataclass(frozen=True, slots=True)
class Pause:
    state: bytes  # All that `resume` needs, in any process. Trusted input: authenticate it when stored.
    held: tuple[HostCall | FileAccess, ...]


@dataclass(frozen=True, slots=True)
class Outcome:
    """How a script, or the stretch of it since its last pause, ended."""

    text: str  # For the model: output from the start (capped), then the last value or the error.
    value: str | None = None  # The last expression, rendered within a cap.
    error: ScriptError | None = None
    pause: Pause | None = None
    changes: tuple[FileChange, ...] = ()  # Since the last pause, in path order, with no budget.
    parts: tuple[str, ...] = ()  # `text` before it was joined: the output, the value or error, any note.
    folders: tuple[FileChange, ...] = ()  # Like `changes`, for folders that were made or removed.
    variables: Variables | None = None  # For the next script, if they are kept and this one changed them.


@dataclass(frozen=True, slots=True)
class PreviewChange:
    """`before` is None for a new file and `after` for a deleted one. A folder's content is empty."""

    path: str
    before: bytes | None
    after: bytes | None
    truncated: bool = False  # Only the start could be compared. The rest may differ, even if that does not.
    is_folder: bool = False
    size_before: int | None = None  # Of the whole file. None if there is none, or it cannot be read.
    size_after: int | None = None


@dataclass(frozen=True, slots=True)
class Preview:
    output: str
    error: ScriptError | None = None
    stopped_at: HostCall | None = None
    changes: list[PreviewChange] = field(default_factory=list)
    value: str | None = None  # The last expression, if the script got that far.
    calls: list[HostCall] = field(default_factory=list)  # Those that were really made.


@dataclass(frozen=True, slots=True)
class LookAhead:
    """What a look-ahead found, besides the calls that its supervisor reviewed."""

    reason: str | None  # A sentence that says why more calls may follow.
    changes: list[PreviewChange]  # They may hold made-up results.

    @property
    def complete(self) -> bool:
        return self.reason is None
