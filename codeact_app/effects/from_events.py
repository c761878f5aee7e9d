"""Recognising repeats of the effects that the upgrade from 0.1.0 read from events."""

from collections.abc import Mapping

from agent_framework import FunctionTool

from codeact_app.effects.ledger import fingerprint
from codeact_app.effects.repeats import Earlier
from codeact_app.models import Effect, Run


def fingerprinted(earlier: list[Earlier], run: Run, functions: Mapping[str, FunctionTool]) -> list[Earlier]:
    """Only a tool's schema says whether "20" is an amount or a text, and the upgrade did not have it."""
    if not earlier:
        return earlier
    old = Effect.objects.filter(
        from_events=True, run_id__in=[run.pk, *run.again_of], tool__in=list(functions)
    )
    found = {}
    for effect in old.select_related("approval").defer("result"):
        versions = [effect.arguments]
        if effect.approval and effect.approval.key == f"call:{effect.index}":
            versions += filter(None, [effect.approval.subject.proposed_arguments])
        schema = functions[effect.tool].parameters()
        found[effect.pk] = tuple(dict.fromkeys(fingerprint(effect.tool, each, schema) for each in versions))
    return [each._replace(fingerprints=found.get(each.id, each.fingerprints)) for each in earlier]
