import statistics
from collections import namedtuple
from typing import Any

from codeact_app.monty.compat.sandbox.bridge import host, replaces_montys

_Line = namedtuple("LinearRegression", "slope intercept")  # type: ignore[name-match]


def geometric_mean(data: Any) -> float:
    return host("statistics.geometric_mean", list(data))


def harmonic_mean(data: Any, weights: Any = None) -> float:
    return host("statistics.harmonic_mean", list(data), weights)


def linear_regression(x: Any, y: Any, *, proportional: bool = False) -> Any:
    return _Line(*host("statistics.linear_regression", list(x), list(y), proportional=proportional))


def _for_decimals(name: str) -> Any:
    """Monty's take only integers and floats."""

    def function(data: Any, *more: Any) -> Any:
        data = list(data)
        is_exact = any(type(each).__name__ == "Decimal" for each in data)
        return host(f"statistics.{name}", data, *more) if is_exact else getattr(statistics, name)(data, *more)

    return function


mean = replaces_montys(_for_decimals("mean"))
pstdev = replaces_montys(_for_decimals("pstdev"))
stdev = replaces_montys(_for_decimals("stdev"))
variance = replaces_montys(_for_decimals("variance"))
