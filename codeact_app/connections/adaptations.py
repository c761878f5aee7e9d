"""Changes to a request that only some services or models need.

An address does not show which service is behind it, nor a name what a model can do. So the first sign is a
refusal: the request is changed and sent again, and the client makes that change to all that follow.
"""

import re
from collections.abc import Callable

from codeact_app.connections.reading import Json

# Returns a new body, and changes nothing if it is applied a second time.
Adaptation = Callable[[Json], Json]

# What Google documents as the signature of a call that Gemini did not make.
_NOT_GEMINI_S_OWN = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def give_all_turns_reasoning(body: Json) -> Json:
    """DeepSeek wants `reasoning_content` on every turn, also on those that it did not write."""
    return _change_turns(body, lambda turn: {"reasoning_content": ""} | turn)


def _sign_all_turns(body: Json) -> Json:
    def signed(turn: Json) -> Json:
        if not turn.get("tool_calls"):
            return turn
        first, *others = turn["tool_calls"]
        return turn | {"tool_calls": [{"extra_content": _NOT_GEMINI_S_OWN} | first, *others]}

    return _change_turns(body, signed)


def _change_turns(body: Json, change: Callable[[Json], Json]) -> Json:
    if "messages" not in body:
        return body
    messages = [change(each) if each["role"] == "assistant" else each for each in body["messages"]]
    return body | {"messages": messages}


def _rename_output_limit(body: Json) -> Json:
    return {"max_completion_tokens" if key == "max_tokens" else key: value for key, value in body.items()}


def _leave_out(field: str) -> Adaptation:
    return lambda body: {key: value for key, value in body.items() if key != field}


_BY_REFUSAL: dict[str, Adaptation] = {
    # OpenAI behind a gateway, and then Snowflake.
    r"'param': 'max_tokens'.*unsupported_parameter|unsupported_parameter.*'param': 'max_tokens'": (
        lambda body: _rename_output_limit(body) | {"store": False}
    ),
    r"max_tokens is deprecated": _rename_output_limit,
    # An OpenAI model that does not reason, such as GPT-4o.
    r"Encrypted content is not supported": _leave_out("include"),
    # Mistral, which reports usage without being asked.
    r"extra_forbidden.{0,40}stream_options": _leave_out("stream_options"),
    r"reasoning_content.*(passed back|is missing)|Missing .reasoning_content": give_all_turns_reasoning,
    r"missing a .?thought_signature": _sign_all_turns,
}


def called_for(refusal: Exception, body: Json) -> Adaptation | None:
    if getattr(refusal, "status_code", None) in (400, 422):
        said = str(getattr(refusal, "body", ""))[:4000]
        for words, adapt in _BY_REFUSAL.items():
            if re.search(words, said) and adapt(body) != body:
                return adapt
    return None
