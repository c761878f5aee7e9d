from collections import namedtuple
from typing import Any

from codeact_app.monty.compat.sandbox.bridge import host, hosted

_Line = namedtuple("LinearRegression", "slope intercept")  # type: ignore[name-match]
correlation = hosted("statistics.correlation")
covariance = hosted("statistics.covariance")


def geometric_mean(data: Any) -> float:
    return host("statistics.geometric_mean", list(data))


def harmonic_mean(data: Any, weights: Any = None) -> float:
    return host("statistics.harmonic_mean", list(data), weights)


def linear_regression(x: Any, y: Any, *, proportional: bool = False) -> Any:
    return _Line(*host("statistics.linear_regression", list(x), list(y), proportional=proportional))
