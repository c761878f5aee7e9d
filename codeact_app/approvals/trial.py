"""What an agent's policies would have said to past calls."""

from collections.abc import Sequence
from dataclasses import replace

from codeact_app.agents.setup import AgentSetup
from codeact_app.approvals.authority import Authority, Used
from codeact_app.approvals.decision import Permit, Ruled, decide
from codeact_app.effects.caps import TrialCaps
from codeact_app.models import Effect, Execution, Policy
from codeact_app.monty import HostCall


async def would_have(setup: AgentSetup, policies: Sequence[Policy], effects: Sequence[Effect]) -> list[Ruled]:
    """Decides each effect again, oldest first, as if its tool had just these policies. Caps start empty."""
    caps = TrialCaps(from_real=False)
    setup = replace(setup, policies={effect.tool: list(policies) for effect in effects})
    decided = []
    for effect in effects:
        authority = Authority(setup, Execution(run_id=effect.run_id), [], [], Used(), caps)
        authority.at = effect.at
        decided.append(
            ruled := await decide(HostCall(effect.index, effect.tool, effect.arguments), authority)
        )
        if isinstance(ruled, Permit) and effect.outcome == Effect.Outcome.FAILED:
            await caps.give_back(ruled.charges)
    return decided
