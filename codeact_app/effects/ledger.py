"""Writing and reading effects. An effect is saved before its call, and again with its outcome."""

from collections.abc import Collection, Iterable, Mapping
from datetime import timedelta
from itertools import islice
from typing import Any

from django.db.models import Sum
from django.db.models.functions import Length
from django.utils import timezone

from codeact_app.digests import CANONICAL, digest_of_text
from codeact_app.effects import amounts
from codeact_app.models import Effect, rows
from codeact_app.models.fields import COMPACT, Encoded, storable
from codeact_app.monty import ToolError, decode_value, encode_value
from codeact_app.monty.schema import json_text
from codeact_app.monty.schema.rendering import to_json
from codeact_app.runs import seals

MAY_HAVE_HAPPENED = (Effect.Outcome.DONE, Effect.Outcome.UNKNOWN)
MAX_LOADED_CHARS = 16 * 1024 * 1024
_LEFT_OUT = "[Left out: the results of these effects are too large together. Name one tool.]"
RECENT = timedelta(days=30)
_FINGERPRINTS_A_QUERY = 900


def fingerprint(tool: str, arguments: Mapping[str, Any], schema: Mapping[str, Any] | None = None) -> str:
    """The same for two calls that would do the same, however their numbers are spelt."""
    call = [tool, amounts.text_as_numbers(arguments, schema or {})]
    return digest_of_text(json_text.pieces(call, CANONICAL, amounts.one_spelling))


def identity(tool: str, arguments: Mapping[str, Any]) -> str:
    """The same only for two calls that are spelt the same."""
    return digest_of_text(json_text.pieces([tool, arguments], CANONICAL))


def encoded(value: Any) -> Encoded:
    """For an effect's column. Every run would wait if a large value were encoded in its transaction."""
    return Encoded("".join(json_text.pieces(value, COMPACT)))


def encoded_within(limit: int, value: Any) -> Encoded | None:
    """None if it takes more characters than that, which is found without writing it all."""
    pieces = []
    for piece in json_text.pieces(value, COMPACT):
        if (limit := limit - len(piece)) < 0:
            return None
        pieces.append(piece)
    return Encoded("".join(pieces))


def keep_result(effect: Effect, value: Any) -> int:
    """Returns how many bytes that adds to the ledger."""
    if value is None:
        return 0
    shown = to_json(value)
    effect.result = result = encoded(shown)
    effect.exact_result = "" if shown == value else encode_value(value)
    return len(result.text) + len(effect.exact_result)


def exact_value(result: Any, exact_result: str) -> Any:
    """The very value that the script got."""
    return decode_value(exact_result) if exact_result else result


def save(effects: Iterable[Effect]) -> None:
    """Call inside a transaction. New effects need the run's fence; an outcome is a fact and needs none."""
    new, ended = [], set()
    for effect in effects:
        if effect._state.adding:
            rows.insert(effect)
            new.append(effect.pk)
        else:
            rows.update(effect, ("outcome", "result", "exact_result", "error", "ended_at", "indexed"))
        if effect.ended_at:
            ended.add(effect.pk)
    seals.seal(call=new, outcome=sorted(ended))


def save_outcomes(effects: Iterable[Effect]) -> None:
    """For a worker that has lost its run: it may still say how the calls that it had begun ended."""
    save(effect for effect in effects if not effect._state.adding)


def recent_runs(fingerprints: Collection[str], besides_execution: str) -> dict[str, str]:
    """For each fingerprint, the latest run in which such an effect may have happened lately."""
    recent = Effect.objects.filter(outcome__in=MAY_HAVE_HAPPENED, at__gte=timezone.now() - RECENT)
    recent = recent.exclude(execution_id=besides_execution).order_by("id")
    found: dict[str, str] = {}
    remaining = iter(fingerprints)
    while some := list(islice(remaining, _FINGERPRINTS_A_QUERY)):
        found.update(recent.filter(fingerprint__in=some).values_list("fingerprint", "run_id"))
    return found


def past_effects(run_id: str, tool: str | None) -> list[dict[str, Any]]:
    """A run's effects, oldest first, as its scripts get them."""
    found = Effect.objects.filter(run_id=run_id).order_by("id")
    found = found.filter(tool=storable(tool)) if tool else found
    stored = ("arguments", "result", "exact_result")
    chars = found.aggregate(**{f"{name}_chars": Sum(Length(name), default=0) for name in stored})
    if chars["arguments_chars"] > MAX_LOADED_CHARS:
        raise ToolError(f"these effects have over {MAX_LOADED_CHARS >> 20} MB of arguments. Name one tool.")
    if sum(chars.values()) > MAX_LOADED_CHARS:
        return [effect | {"result": _LEFT_OUT} for effect in found.values("tool", "arguments", "outcome")]
    return [
        {"tool": name, "arguments": arguments, "outcome": outcome, "result": exact_value(*result)}
        for name, outcome, arguments, *result in found.values_list("tool", "outcome", *stored)
    ]
