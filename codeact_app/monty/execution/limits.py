"""What one execution may use."""

import math
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, cast

from pydantic_monty import ResourceLimits

from codeact_app.monty.isolation import memory

DEFAULTS: Mapping[str, int | float | None] = MappingProxyType(
    {
        "max_feed_duration_secs": 30,  # CPU time, on Linux. Also ends a worker whose host was killed.
        "max_turn_duration_secs": None,
        "max_memory": 512 * 1024 * 1024,
        "max_recursion_depth": 1000,
        "gc_interval": None,
        "max_suspensions": 1_000_000,  # Each tool call, file operation and wait is one.
        "max_total_sleep_secs": 60,
        "max_host_calls": 50_000,
        "max_wall_secs": 900,  # Waiting for tools included, pauses not.
    }
)
_ALIASES = {"max_duration_secs": "max_feed_duration_secs"}
_ENFORCED_HERE = {"max_total_sleep_secs", "max_host_calls", "max_wall_secs"}
_LARGEST = 2**48
_LONGEST_SECS = 10**9

Limits = Mapping[str, Any]


class LimitExceeded(Exception):
    """Ends a script, which cannot catch it. The text is for the model."""


def validate(given: Limits | None) -> dict[str, Any]:
    """The given limits under their main names. None lifts a limit. Raises `ValueError`."""
    if given is not None and not isinstance(given, Mapping):
        raise ValueError("resource_limits must map limit names to numbers.")
    limits: dict[str, Any] = {}
    for given_name, value in (given or {}).items():
        name = _ALIASES.get(given_name, given_name)
        if name not in DEFAULTS:
            raise ValueError(f"Unknown resource limit {name!r}. The limits are: {', '.join(DEFAULTS)}.")
        if value is not None:
            _check_number(given_name, value)
        if limits.setdefault(name, value) != value:
            raise ValueError(f"{name} is given twice, under two names and with different values.")
    return limits


def _check_number(name: str, value: Any) -> None:
    kinds, noun, most = (
        ((int, float), "number", _LONGEST_SECS)
        if name.endswith("_secs")
        else ((int,), "whole number", _LARGEST)
    )
    may_be_zero = name in ("max_total_sleep_secs", "max_host_calls")
    if type(value) not in kinds or not 0 <= value <= most or (value == 0 and not may_be_zero):
        least = "from 0" if may_be_zero else "above 0"
        raise ValueError(f"{name} must be a {noun} {least}, up to {most:,}; got {value!r}.")


def ceiling(limits: Limits, name: str) -> float:
    return math.inf if limits[name] is None else limits[name]


def for_monty(limits: Limits, suspensions_used: int) -> ResourceLimits:
    """Monty keeps its clock in a dump, but counts suspensions afresh."""
    own = {name: value for name, value in limits.items() if name not in _ENFORCED_HERE and value is not None}
    own["max_suspensions"] = max(1, own.get("max_suspensions", _LARGEST) - suspensions_used)
    own["max_memory"] = min(own.get("max_memory", _LARGEST), memory.budget() // 2)  # Others need some too.
    return cast(ResourceLimits, own)
