"""A script cannot see its frames, so a traceback has only its first and last lines."""

from codeact_app.monty.compat.sandbox.errors import being_handled


def format_exc() -> str:
    if (error := being_handled()) is None:
        return "NoneType: None\n"
    return "Traceback (most recent call last):\n" + format_exception_only(error)[0]


def format_exception_only(exc: object, value: object = None) -> list[str]:
    error = exc if value is None else value
    return [f"{type(error).__name__}: {error}".removesuffix(": ") + "\n"]


def print_exc() -> None:
    print(format_exc(), end="")
