"""What a timeline is made of. Each kind of block names the template that draws it."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

Data = dict[str, Any]

# The page shows this much of one script. Its receipt, and the link to its output, have the rest.
CALLS_AT_EACH_END = 15
SHOWN_FILES = 40
SHOWN_DECISIONS = 30
SHOWN_DECISIONS_ONCE_FOLDED = 3
SHOWN_PENDING = 50
SHOWN_OUTPUT_CHARS = 50_000

TROUBLE = ("failed", "unknown", "refused")


@dataclass(kw_only=True)
class Block:
    template: ClassVar[str]

    at: str
    number: int = 0  # Its place in the timeline.
    seq: int = 0  # The last event that changed it.

    @property
    def rows(self) -> int:
        """Roughly how much there is to draw."""
        return 3


@dataclass(kw_only=True)
class Prompt(Block):
    template = "run/prompt.html"

    text: str
    by: str
    files: list[Data]


@dataclass(kw_only=True)
class Note(Block):
    template = "run/note.html"

    type: str
    data: Data


@dataclass(kw_only=True)
class Answer(Block):
    template = "run/answer.html"

    turn: int
    pieces: list[str] = field(default_factory=list)
    streaming: bool = True
    reasoning: str = ""
    retry: Data | None = None  # The latest time that the model had to be asked again.
    unfinished: bool = False  # The run ended in the middle of it.
    replaced: bool = False  # A later block has taken its turn up again.
    links: dict[str, str] = field(default_factory=dict)  # Sandbox paths, to the files as they were then.
    files: list[Data] = field(default_factory=list)  # On a prompt's final answer: what its scripts wrote.

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    @property
    def shown_files(self) -> list[Data]:
        return self.files[:SHOWN_FILES]


@dataclass(kw_only=True)
class Script(Block):
    template = "run/script.html"

    id: str
    ordinal: int
    code: str
    summary: Data | None
    diagnostics: list[Data]
    previous: "Script | None"  # The attempt that a reviewer would compare it with.
    status: str = "queued"
    waiting_for_memory: bool = False
    outcome: Data | None = None
    printed: list[str] = field(default_factory=list)
    printed_seq: int = 0
    calls: dict[int, Data] = field(default_factory=dict)
    files: dict[str, Data] = field(default_factory=dict)
    approvals: dict[str, Data] = field(default_factory=dict)
    previews: list[Data] = field(default_factory=list)
    capabilities: Data = field(default_factory=dict)

    @property
    def rows(self) -> int:
        listed = len(self.shown_calls) + len(self.shown_files) + 3 * min(len(self.approvals), SHOWN_DECISIONS)
        return 10 + listed + (self.code.count("\n") + len(self.output) // 200) // 5

    @property
    def anchor(self) -> str:
        return f"script-{self.ordinal}"

    @property
    def folded(self) -> bool:
        """A script that succeeded makes room for the answer."""
        return self.status == "succeeded"

    @property
    def failed_calls(self) -> int:
        return sum(call["status"] in TROUBLE for call in self.calls.values())

    @property
    def output(self) -> str:
        return "".join(self.printed)

    @property
    def shown_output(self) -> str:
        return self.output[-SHOWN_OUTPUT_CHARS:]

    @property
    def output_is_cut(self) -> bool:
        return sum(map(len, self.printed)) > SHOWN_OUTPUT_CHARS

    @property
    def faulty_lines(self) -> set[int]:
        errors = [self.outcome["error"]] if self.outcome and self.outcome["error"] else []
        return {fault["line"] for fault in (*self.diagnostics, *errors)}

    @property
    def shown_calls(self) -> list[Data]:
        """The first and last calls, and failures between them. `gap` counts those left out before one."""
        calls = [self.calls[index] for index in sorted(self.calls)]
        ends = range(CALLS_AT_EACH_END, len(calls) - CALLS_AT_EACH_END)
        failed = [place for place in ends if calls[place]["status"] in TROUBLE][:CALLS_AT_EACH_END]
        places = (
            [*range(ends.start), *failed, *range(ends.stop, len(calls))] if ends else [*range(len(calls))]
        )
        return [
            calls[place] | {"gap": place - before - 1}
            for before, place in zip([-1, *places], places, strict=False)
        ]

    @property
    def shown_files(self) -> list[Data]:
        return list(self.files.values())[:SHOWN_FILES]

    @property
    def pending(self) -> list[Data]:
        return [approval for approval in self.approvals.values() if approval["status"] == "pending"]

    @property
    def shown_approvals(self) -> list[Data]:
        """In the order asked: the one about the code, the latest decisions, and the oldest that wait."""
        decided = [
            approval
            for approval in self.approvals.values()
            if approval["status"] != "pending" and approval["decided_via"] != "allowance"
        ]
        latest = decided[-(SHOWN_DECISIONS_ONCE_FOLDED if self.folded else SHOWN_DECISIONS) :]
        shown = {approval["id"] for approval in (*latest, *self.pending[:SHOWN_PENDING])}
        return [a for a in self.approvals.values() if a["id"] in shown or a["kind"] == "code"]
