from typing import Any

_actions = ["default"]


def filterwarnings(action: str, *which: Any, **more: Any) -> None:
    """Nothing in the sandbox warns but `warn` itself, so a filter applies to all that it is given."""
    _actions.append(action)


simplefilter = filterwarnings


def warn(message: Any, category: Any = None, stacklevel: int = 1) -> None:
    if _actions[-1] != "ignore":
        print(f"{category.__name__ if category else 'UserWarning'}: {message}")
