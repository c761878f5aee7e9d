"""A tool call's state, folded from its events. Pages, receipts, exports and reports all read it here."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from codeact_app.monty.schema.rendering import BASE64_KEY, render
from codeact_app.monty.schema.sizes import size_if_small

Call = dict[str, Any]

EVENT_TYPES = ("call.started", "call.finished", "call.refused", "call.skipped", "approval.decided")

MAX_VALUE_CHARS = 4000  # Of each argument or result in an event. The ledger has them whole.

_STATUS = {"done": "succeeded", "failed": "failed", "unknown": "unknown"}


def apply(calls: dict[int, Call], event: dict[str, Any]) -> None:
    """Fold one event into its execution's calls, by index. A call is replaced, never changed.

    A call's `status` is `started`, `succeeded`, `failed`, `unknown`, `refused` or `skipped`.
    """
    data = {name: value for name, value in event["data"].items() if name != "execution"}
    match event["type"]:
        case "call.started":
            data["status"] = "started"
        case "call.finished":
            data["status"] = _STATUS[data.get("outcome") or ("failed" if data["error"] else "done")]
        case "call.refused":
            data["status"] = "refused"
        case "call.skipped":
            data["status"] = "skipped"
        # The script may end before it hears of this refusal.
        case "approval.decided" if (data["kind"], data["status"]) == ("call", "rejected"):
            if not data.get("reached", True):
                return
            data = {name: data[name] for name in ("index", "tool", "arguments", "line", "reason")}
            data["status"] = "refused"
        case _:
            return
    calls[data["index"]] = calls.get(data["index"], {"at": event["at"], "arguments": {}}) | data


def by_execution(events: Iterable[dict[str, Any]]) -> dict[str, dict[int, Call]]:
    calls: dict[str, dict[int, Call]] = defaultdict(dict)
    for event in events:
        if event["type"] in EVENT_TYPES:
            apply(calls[event["data"]["execution"]], event)
    return calls


def shortened(arguments: dict[str, Any], limit: int = MAX_VALUE_CHARS) -> dict[str, Any]:
    return {name: _shortened(value, limit) for name, value in arguments.items()}


def _shortened(value: Any, limit: int = MAX_VALUE_CHARS) -> Any:
    if value is None or type(value) in (bool, float) or (type(value) is int and value.bit_length() <= 64):
        return value
    if isinstance(value, str):
        text, length = value, len(value)
    elif size_if_small([value]) is not None:
        length = len(text := json.dumps(value, ensure_ascii=False))
    elif isinstance(value, dict) and len(value) == 1 and isinstance(encoded := value.get(BASE64_KEY), str):
        text, length = (
            json.dumps({BASE64_KEY: encoded[:limit]}),
            len(json.dumps({BASE64_KEY: ""})) + len(encoded),
        )
    else:
        return render(value, limit)  # Writing it all out, only to count it, would hold up other runs.
    return value if length <= limit else f"{text[:limit]}… [{length:,} characters]"
