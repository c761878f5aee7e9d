"""Records a model's turn, in the caller's fenced transaction."""

from dataclasses import dataclass

from agent_framework import Content, Message

from codeact_app.agents.setup import AgentSetup
from codeact_app.connections import Usage
from codeact_app.models import Run
from codeact_app.runs import endings, event_types, model_history, spending
from codeact_app.runs.change import Change
from codeact_app.runs.proposals import Proposal, propose

_CUT_OFF = "The model's answer was cut off at its output limit. Retry to let it go on, or raise the limit."


@dataclass
class Turn:
    message: Message
    text: str  # With the start that an earlier try left at the output limit.
    cut_off: bool
    context_tokens: int  # The last request and its answer.
    usage: Usage  # Of all requests, with tries that failed and summaries.
    look_ups: list[tuple[str, Content]]  # Each query for tools, and its answer.


def save_turn(change: Change, setup: AgentSetup, turn: Turn, proposals: list[Proposal]) -> None:
    run, connection = change.run, setup.connection
    spending.charge(run, connection, turn.usage)
    model_history.remember_turn(change, turn.message, turn.context_tokens, turn.cut_off)
    if turn.cut_off:  # The turn stays open, so that a retry adds to the same answer.
        endings.fail_run(change, _CUT_OFF)
        return
    change.emit(
        event_types.MessageCompleted(
            turn=run.turn,
            text=turn.text,
            reasoning="".join(
                each.text or "" for each in turn.message.contents if each.type == "text_reasoning"
            ),
            input_tokens=turn.usage.input,
            output_tokens=turn.usage.output,
            cached_tokens=turn.usage.cached,
            reasoning_tokens=turn.usage.reasoning,
            scripted=connection.scripted,
        )
    )
    change.begin_turn()
    if turn.look_ups:
        model_history.remember(change, Message("tool", [answer for _, answer in turn.look_ups]))
    for query, _ in turn.look_ups:
        change.emit(event_types.ToolsLookedUp(query=query))
    for proposal in proposals:
        propose(change, setup.agent, proposal)
    if not (proposals or turn.look_ups):
        run.answer = turn.text
        change.set_status(Run.Status.COMPLETED)
