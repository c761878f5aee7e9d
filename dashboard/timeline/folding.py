from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from textwrap import indent
from typing import TypeVar
from urllib.parse import unquote

from django.urls import reverse

from codeact_app.runs import calls
from dashboard.timeline.blocks import Answer, Block, Data, Note, Prompt, Script

B = TypeVar("B", bound=Block)
T = TypeVar("T")

PAGE_ROWS = 900


def _fork(original: T) -> T:
    """A copy with lists and dicts of its own. What they hold is shared, so it is replaced, never changed."""
    twin = copy(original)
    vars(twin).update(
        {name: copy(value) for name, value in vars(twin).items() if type(value) in (list, dict)}
    )
    return twin


class Timeline:
    """Never changes once it is made, so requests can share one."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.scripts: dict[str, Script] = {}
        self.seq = 0
        self._at = ""
        self._turn = 0  # Each prompt, and each whole answer, begins the next.
        self._answer: Answer | None = None
        self._closed_answer: Answer | None = None
        self._last_attempt: Script | None = None
        self._files: dict[str, str] = {}
        self._written: dict[str, Data] = {}  # By path, since the latest prompt.

    def continued(self, events: Iterable[Data]) -> "Timeline":
        """This timeline with the events that follow it. The two share the blocks that those leave alone."""
        later = _fork(self)
        if self._answer:
            later._answer = later.blocks[self._answer.number] = _fork(self._answer)
        for event in events:
            shared = later.scripts.get(event["data"].get("execution", ""))
            if shared and shared.seq <= self.seq:
                later.scripts[shared.id] = later.blocks[shared.number] = _fork(shared)
            later.seq, later._at = event["seq"], event["at"]
            later._apply(event["type"], event["data"])
        return later

    @property
    def open_scripts(self) -> list[Script]:
        return [script for script in self.scripts.values() if script.outcome is None]

    def page_start(self, end: int) -> int:
        """Where a page of blocks starts, if it ends before `end`. A long run opens on its last page."""
        start, rows = end, 0
        while start > 0 and rows < PAGE_ROWS:
            start -= 1
            rows += self.blocks[start].rows
        return min([start, *(script.number for script in self.open_scripts)])

    def _apply(self, type: str, data: Data) -> None:
        self._turn = data.get("turn", self._turn)
        match type:
            case "message.delta":
                self._open_answer().pieces.append(data["text"])
            case "message.discarded":
                self._open_answer().pieces.clear()
                self._close_answer()
            case "message.completed":
                answer = self._open_answer()
                answer.pieces, answer.reasoning = [data["text"]], data.get("reasoning", "")
                self._close_answer()
                self._turn += 1
            case "model.retry":
                self._open_answer().retry = data
            case "prompt":
                self._close_answer()
                self._turn += 1
                self._add(Prompt(at=self._at, text=data["text"], by=data["by"], files=data["files"]))
                self._files |= {file["path"]: file["id"] for file in data["files"]}
                self._written = {}
            case "run.status" if data["status"] == "completed":
                self._hand_over_files()
            case "run.status" if data["status"] in ("failed", "cancelled"):
                if self._answer:
                    self._answer.unfinished = True
                self._close_answer()
                self._add(Note(at=self._at, type=f"run.{data['status']}", data=data))
            case "run.retried" | "run.granted" | "run.grant_ended" | "artifact.restored":
                self._add(Note(at=self._at, type=type, data=data))
            case "model.notice" | "history.shortened" | "tools.looked_up":
                self._add(Note(at=self._at, type=type, data=data))
            case "execution.proposed":
                self._propose(data)
            case _ if script := self.scripts.get(data.get("execution", "")):
                script.seq = self.seq
                self._apply_to(script, type, data)

    def _apply_to(self, script: Script, type: str, data: Data) -> None:
        if type in calls.EVENT_TYPES:
            calls.apply(script.calls, {"type": type, "at": self._at, "data": data})
        match type:
            case "execution.output":
                script.printed.append(data["text"])
                script.printed_seq = self.seq
            case "execution.started":
                script.status = "executing"
            case "execution.waiting_for_memory":
                script.waiting_for_memory = data["waiting"]
            case "execution.paused":
                script.status = "paused"
            case "execution.finished":
                script.status, script.outcome = data["status"], data
                # People compare with what they last saw, and nobody saw a script that failed the check.
                if script.status != "invalid":
                    self._last_attempt = script
            case "approval.requested" | "approval.updated" | "approval.decided":
                self._record_approval(script, data)
            case "artifact.created" | "artifact.deleted" | "artifact.preserved":
                script.files[data["id"]] = data
                if data["kind"] == "written":
                    self._files[data["path"]] = data["id"]
                    self._written[data["path"]] = data
                elif data["kind"] == "deleted":
                    self._written.pop(data["path"], None)
            case "preview.ran":
                script.previews.append(data | {"at": self._at})

    def _record_approval(self, script: Script, approval: Data) -> None:
        script.approvals[approval["id"]] = approval
        script.capabilities = approval["capabilities"]
        if approval["kind"] == "code":
            script.code, script.summary = approval["code"], approval["summary"]
            if script.outcome is None:
                script.status = "queued" if approval["status"] == "approved" else "waiting"

    def _propose(self, data: Data) -> None:
        script = Script(
            at=self._at,
            id=data["execution"],
            ordinal=data["number"],
            code=data["code"],
            summary=data["summary"],
            diagnostics=data["diagnostics"],
            previous=self._last_attempt,
        )
        self.scripts[script.id] = self._add(script)

    def _add(self, block: B) -> B:
        block.number, block.seq = len(self.blocks), self.seq
        self.blocks.append(block)
        return block

    def _open_answer(self) -> Answer:
        if self._answer is None:
            self._answer = self._add(Answer(at=self._at, turn=self._turn))
            # A turn that is taken up again goes on from its text so far: the stream does not repeat it.
            if (earlier := self._closed_answer) and earlier.turn == self._turn:
                self._answer.pieces = [*earlier.pieces]
                self._answer.retry = None if earlier.unfinished else earlier.retry
                self.blocks[earlier.number] = replace(earlier, replaced=True, seq=self.seq)
        self._answer.seq = self.seq
        return self._answer

    def _hand_over_files(self) -> None:
        """The final answer lists the files. An earlier timeline may share its block, so it is replaced."""
        if isinstance(script := self.blocks[-1], Script):  # No model answers, so its output does.
            shown = f"{script.shown_output}{script.outcome['value'] or ''}" if script.outcome else ""
            self._open_answer().pieces = [indent(shown.replace("\r", "\n"), "    ")]
            self._close_answer()
        answer = next((block for block in reversed(self.blocks) if isinstance(block, Answer)), None)
        if answer and self._written:
            self.blocks[answer.number] = replace(answer, files=[*self._written.values()], seq=self.seq)

    def _close_answer(self) -> None:
        if answer := self._answer:
            answer.streaming, answer.seq, self._answer = False, self.seq, None
            self._closed_answer = answer
            text = answer.text + unquote(answer.text)
            answer.links = {
                path: reverse("artifact", args=[artifact_id])
                for path, artifact_id in self._files.items()
                if path in text
            }
