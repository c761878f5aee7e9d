"""Executions, tokens and active time are budgeted from the latest prompt or Retry, across pauses."""

from codeact_app.models import Agent, Run

# Each turn sends the whole history again. What a service reads from its cache costs about this much.
_CACHED_WEIGHT = 0.1


def totals(run: Run) -> dict[str, float]:
    return {
        "executions": run.execution_count,
        "tokens": run.input_tokens - run.cached_tokens * (1 - _CACHED_WEIGHT) + run.output_tokens,
        "events": run.last_seq,
        "seconds": run.active_seconds + run.running_seconds,
    }


def spent(run: Run, what: str) -> float:
    return totals(run)[what] - run.budget_base.get(what, 0)


def seconds_left(run: Run, agent: Agent) -> float:
    return agent.max_active_seconds - spent(run, "seconds")


def out_of_time(agent: Agent) -> str:
    return _used_up(f"{agent.max_active_seconds:,} seconds of active time")


def blocks_model_call(run: Run, agent: Agent) -> str | None:
    if spent(run, "executions") > agent.max_executions:
        return _used_up(f"{agent.max_executions:,} executions")
    if spent(run, "tokens") >= agent.max_tokens:
        return _used_up(f"{agent.max_tokens:,} tokens")
    return None


def _used_up(budget: str) -> str:
    return (
        f"The run used up its budget of {budget}. Retry it, or send a follow-up, to go on with a fresh one. "
        "An admin can raise the agent's budget."
    )
