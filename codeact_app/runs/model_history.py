"""The model's history. Each call in it gets its result before anything else follows."""

import agent_framework
from agent_framework import Content

from codeact_app.models import Message, Run
from codeact_app.runs import reports
from codeact_app.runs.change import Change


def remember(change: Change, message: agent_framework.Message) -> None:
    change.track(Message(run_id=change.run.pk, data=message.to_dict()))


def report_results(change: Change) -> None:
    """Answer the latest turn's calls. Every one of them must have ended."""
    if not change.executions:
        return
    if change.run.driver == Run.Driver.MODEL:
        results = [
            Content.from_function_result(each.call_id, result=reports.for_model(each))
            for each in change.executions
        ]
        remember(change, agent_framework.Message("tool", results))
    else:  # For a model that takes the run over later. No model made this call, so it is told as text.
        remember(change, agent_framework.Message("assistant", [*map(reports.for_model, change.executions)]))
    for execution in change.executions:
        execution.reported = True
    change.executions.clear()
