"""The model's history. Each call in it gets its result before anything else follows.

Rows are only ever added. To shorten the history, a shorter copy is added, and the model is sent that.
"""

import json
from collections.abc import Iterator, Sequence

from agent_framework import Content, Message
from django.db.models import QuerySet, Subquery, TextField
from django.db.models.functions import Cast, Coalesce

from codeact_app import models
from codeact_app.connections.calls import GO_ON
from codeact_app.connections.usage import estimate_messages
from codeact_app.models import Artifact, Run, rows
from codeact_app.models.fields import storable_json
from codeact_app.runs import images, reports
from codeact_app.runs.change import Change

# Keys of a message's `additional_properties`.
_FOLLOWS = "follows"  # On a prompt: the run's status when it came.
_CUT_OFF = "cut_off"
_TOKENS = "tokens"  # On a model's turn: the request and the turn, as the service counted them.

_CANCELLED = "(The user cancelled the run here, before I had answered.)"
_STOPPED = "(The run stopped here, before I had answered.)"


def remember(change: Change, message: Message) -> None:
    change.track(models.Message(run_id=change.run.pk, data=message.to_dict()))


def remember_prompt(change: Change, text: str, uploads: list[Artifact]) -> None:
    if uploads:
        text += f"\n\nFiles uploaded with this message:\n{reports.file_list(uploads)}"
    follows = {_FOLLOWS: change.run.status} if change.run.ended else {}
    remember(change, Message("user", [text, *images.references(uploads)], additional_properties=follows))


def remember_turn(change: Change, message: Message, tokens: int, cut_off: bool) -> None:
    message.additional_properties |= {_TOKENS: tokens, _CUT_OFF: cut_off}
    remember(change, message)


def remember_copy(change: Change, history: Sequence[Message]) -> None:
    for place, message in enumerate(history):
        message.additional_properties.pop(_TOKENS, None)
        change.track(models.Message(run_id=change.run.pk, data=message.to_dict(), begins_copy=place == 0))


def report_results(change: Change) -> None:
    """Answer the latest turn's calls. Every one of them must have ended."""
    if not change.executions:
        return
    if change.run.driver == Run.Driver.MODEL:
        results = [
            Content.from_function_result(each.call_id, result=reports.for_model(each))
            for each in change.executions
        ]
        remember(change, Message("tool", results))
    else:  # For a model that takes the run over later. No model made this call, so it is told as text.
        remember(change, Message("assistant", [*map(reports.for_model, change.executions)]))
    for execution in change.executions:
        execution.reported = True
    change.executions.clear()


@rows.prepared
def _since_latest_copy(run_id: str) -> QuerySet[models.Message, tuple[str]]:
    messages = models.Message.objects.filter(run_id=run_id)
    start = Subquery(messages.filter(begins_copy=True).order_by("-id").values("id")[:1])
    return messages.filter(id__gte=Coalesce(start, 0)).order_by("id").values_list(Cast("data", TextField()))


def load(run_id: str) -> list[Message]:
    """What the model is sent next."""
    messages: list[Message] = []
    for (data,) in _since_latest_copy(run_id):
        message = Message.from_dict(json.loads(storable_json(data)))
        if message.role == "tool" == messages[-1].role:  # A turn's look-ups are answered before its scripts.
            messages[-1].contents += message.contents
        else:
            messages.append(message)
    return list(_taking_turns(messages))


def _taking_turns(messages: list[Message]) -> Iterator[Message]:
    """Many services refuse two prompts, or two answers, in a row."""
    for message, following in zip(messages, [*messages[1:], None], strict=True):
        yield message
        if following and following.role == "user":
            if message.role != "assistant":
                cancelled = following.additional_properties.get(_FOLLOWS) == Run.Status.CANCELLED
                yield Message("assistant", [_CANCELLED if cancelled else _STOPPED])
        elif message.role == "assistant" and (following is None or following.role == "assistant"):
            yield Message("user", [GO_ON if message.additional_properties.get(_CUT_OFF) else "Try it again."])


def is_prompt(message: Message) -> bool:
    return message.role == "user" and message.text != GO_ON


def unfinished_answer(history: list[Message]) -> str:
    """The start of an answer that hit the output limit, which the next turn goes on with."""
    text = ""
    for message in reversed(history):
        if message.additional_properties.get(_CUT_OFF):
            text = joined(message.text, text)
        elif message.text != GO_ON:
            break
    return text


def joined(start: str, rest: str) -> str:
    """A model that is asked to go on may begin again instead."""
    return rest if rest.startswith(start) else start + rest


def counted_tokens(history: list[Message]) -> int:
    """The next request's size by the service's last count, plus an estimate of what has come since."""
    for place in reversed(range(len(history))):
        if tokens := history[place].additional_properties.get(_TOKENS):
            return tokens + estimate_messages(history[place + 1 :])
    return 0
