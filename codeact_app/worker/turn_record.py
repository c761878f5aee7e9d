"""Records a model's turn, in the caller's fenced transaction."""

from agent_framework import AgentResponse

from codeact_app.agents.setup import AgentSetup
from codeact_app.models import Run
from codeact_app.runs import endings, event_types, model_history
from codeact_app.runs.change import Change
from codeact_app.runs.proposals import Proposal, propose

_CUT_SHORT = "The model's answer was cut off at its output limit. Retry to let it go on, or raise the limit."


def save_turn(change: Change, setup: AgentSetup, response: AgentResponse, proposals: list[Proposal]) -> None:
    run, connection = change.run, setup.connection
    usage = response.usage_details or {}
    tokens_in, tokens_out = usage.get("input_token_count") or 0, usage.get("output_token_count") or 0
    run.input_tokens += tokens_in
    run.output_tokens += tokens_out
    run.cost += (tokens_in * connection.input_price + tokens_out * connection.output_price) / 1e6
    for message in response.messages:
        model_history.remember(change, message)
    change.emit(
        event_types.MessageCompleted(
            turn=run.turn,
            text=response.text,
            input_tokens=tokens_in,
            output_tokens=tokens_out,
            scripted=connection.scripted,
        )
    )
    change.begin_turn()
    for proposal in proposals:
        propose(change, setup, proposal)
    if proposals:
        return
    if response.finish_reason == "length":
        endings.fail_run(change, _CUT_SHORT)
    else:
        run.answer = response.text
        change.set_status(Run.Status.COMPLETED)
