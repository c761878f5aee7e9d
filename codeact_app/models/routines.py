"""A saved script that runs without a model, under one approval."""

from datetime import date
from typing import Literal

from django.db import models

from codeact_app.models.capabilities import Capabilities
from codeact_app.models.configuration import Agent, Named
from codeact_app.models.fields import remembered
from codeact_app.models.records import Moment, Record, RecordField, omitted_if_empty
from codeact_app.models.subjects import Vote

ParameterType = Literal["string", "integer", "number", "boolean", "date", "file"]
Value = str | bool | int | float  # A date is in ISO form, and a file is its sandbox path.

TYPES: dict[str, str] = {
    "string": "text",
    "integer": "whole number",
    "number": "number",
    "boolean": "yes or no",
    "date": "date",
    "file": "uploaded file",
}


class Parameter(Record):
    name: str
    type: ParameterType = "string"
    label: str = omitted_if_empty("")
    default: Value | None = omitted_if_empty()

    @property
    def caption(self) -> str:
        return self.label or self.name.replace("_", " ").strip().capitalize()


class Argument(Record):
    """A parameter's value in one run."""

    name: str
    type: ParameterType
    value: Value

    @property
    def in_script(self) -> Value | date:
        return date.fromisoformat(str(self.value)) if self.type == "date" else self.value


class StandingApproval(Record):
    """The latest that people gave. It is kept once it has ended, to show what has changed since."""

    approval: str
    at: Moment
    code: str
    types: dict[str, ParameterType]
    capabilities: Capabilities
    votes: tuple[Vote, ...]
    ended: str = ""  # Why.

    @property
    def by(self) -> str:
        return ", ".join(vote.by for vote in self.votes)


class Skip(Record):
    due_at: Moment
    reason: str


class Routine(Named):
    agent = models.ForeignKey(Agent, on_delete=models.CASCADE, related_name="routines")
    description = models.CharField(max_length=300, blank=True)
    code = models.TextField()
    parameters = RecordField(tuple[Parameter, ...], default=tuple)
    schedule = models.CharField(max_length=200, blank=True)  # A cron expression.
    time_zone = models.CharField(max_length=64, blank=True)  # Empty for the site's.

    # The rest is state, which is changed only with the row locked.
    owner = remembered("User", null=True, db_index=False, editable=False)  # None if it came from a file.
    # Those who wrote what the next approval, or the standing one, newly allows.
    author_ids = models.JSONField(default=list, editable=False)
    approval = RecordField(StandingApproval, null=True, editable=False)
    paused = models.CharField(max_length=300, blank=True, editable=False)  # Why. Empty if it is not.
    due_at = models.DateTimeField(null=True, editable=False)  # The first due time not yet dealt with.
    skips = RecordField(tuple[Skip, ...], default=tuple, editable=False)  # The latest, newest first.

    @property
    def types(self) -> dict[str, ParameterType]:
        return {each.name: each.type for each in self.parameters}

    @property
    def standing(self) -> StandingApproval | None:
        return None if self.approval is None or self.approval.ended else self.approval

    @property
    def is_approved(self) -> bool:
        return self.standing is not None

    def end_approval(self, why: str) -> None:
        if approval := self.standing:
            self.approval = approval.model_copy(update={"ended": why})

    def pause(self, why: str) -> None:
        self.paused, self.due_at = why, None
