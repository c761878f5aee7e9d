"""What an agent's scripts can reach, and how much of it a rule or a grant allows."""

from typing import Literal

from codeact_app.models.records import Record, omitted_if_empty


class ToolCapability(Record):
    read_only: bool
    asks: bool
    fingerprint: str  # Of its definition and its destination.
    repeatable: bool = omitted_if_empty(False)


class MountCapability(Record):
    mode: Literal["read-only", "read-write", "overlay"]
    shared: bool  # False for a run's own folders.
    write_bytes_limit: int | None
    fingerprint: str  # Of its host folder.

    @property
    def lasting(self) -> bool:
        """Whether a change here outlives the run."""
        return self.shared and self.mode == "read-write"


class Capabilities(Record):
    tools: dict[str, ToolCapability]
    mounts: dict[str, MountCapability]  # By sandbox path.


class Scope(Record):
    """Tools by name, and sandbox paths: a mount's for all of it, or a summary's for only that path.

    A run's own folders are always in scope.
    """

    tools: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    deletes: tuple[str, ...] = ()
    moves: tuple[str, ...] = ()


class Grant(Scope):
    """A reviewer's leave for later scripts with the same effects, until the prompt is answered."""

    id: str = ""
    by: str
    capabilities: str  # Their digest when it was given.
    voter_ids: tuple[int, ...]
    access_versions: tuple[int, ...] = ()  # The voters', in the same order.
