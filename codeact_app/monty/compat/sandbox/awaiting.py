"""Lets the host answer an awaited call with its value, in a list of one, instead of with a future."""

from typing import Any

_answers: list[Any] = []


def is_value(answer: Any) -> bool:
    in_list = isinstance(answer, list)
    _answers.append(answer[0] if in_list else answer)
    return in_list


def take() -> Any:
    """The value or the future that `is_value` has just seen."""
    return _answers.pop()
