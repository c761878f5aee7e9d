"""Exception classes. Monty raises only its own exceptions, which hold one string and nothing else.

So an instance of a script's class is an ordinary object. `raise` puts it in a *carrier*, a built-in
exception whose text ends with a number, and `except` takes it out again by that number.
"""

from typing import Any

_MOST_REMEMBERED = 10_000
_raised: dict[str, Any] = {}  # By the text of their carriers.
_classes: dict[Any, Any] = {}
_count = [0]


class _Base:
    built_in: Any = Exception

    def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
        error: Any = object.__new__(cls)
        error.args = arguments
        error.__cause__ = error.__context__ = error.__traceback__ = None
        return error

    def __init__(self, *arguments: Any) -> None:
        self.args = arguments

    def __str__(self) -> str:
        if len(self.args) == 1:
            return repr(self.args[0]) if self.built_in is KeyError else str(self.args[0])
        if len(self.args) == 2 and issubclass(self.built_in, OSError):
            return f"[Errno {self.args[0]}] {self.args[1]}"
        return str(self.args) if self.args else ""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join([repr(each) for each in self.args])})"

    def with_traceback(self, traceback: Any) -> Any:
        return self


def class_for(kind: Any) -> Any:
    """A class that can be derived from, in place of a built-in exception."""
    if issubclass(kind, _Base):
        return kind
    if kind not in _classes:
        _classes[kind] = type(kind.__name__, (_Base,), {"built_in": kind})
    return _classes[kind]


def maker(kind: Any) -> Any:
    def make(*arguments: Any) -> Any:
        fits = len(arguments) == 1 and isinstance(arguments[0], str)
        return (kind if fits else class_for(kind))(*arguments)

    return make


def carrier(error: Any) -> Any:
    if isinstance(error, type) and issubclass(error, _Base):
        error = error()
    if not isinstance(error, _Base):
        return error
    _count[0] += 1
    text = f"{type(error).__name__}: {error}".removesuffix(": ") + f"\0{_count[0]}"
    _raised[text] = error
    if len(_raised) > _MOST_REMEMBERED:
        _raised.pop(next(iter(_raised)))
    return (LookupError if error.built_in is KeyError else error.built_in)(text)


def carried(error: Any) -> Any:
    own = _raised.get(str(error)) if isinstance(error, BaseException) else None
    if own is None:
        return error
    own.__cause__ = error.__cause__ or own.__cause__
    return own


def described(error: Any) -> tuple[Any, Any, None]:
    """The three arguments of `__exit__`."""
    error = carried(error)
    return None if error is None else type(error), error, None


def is_kind(kind: Any, wanted: Any) -> bool:
    if isinstance(wanted, tuple):
        return any([is_kind(kind, each) for each in wanted])
    if wanted is UnicodeError and issubclass(kind, (UnicodeDecodeError, UnicodeEncodeError)):
        return True
    built_ins = [built_in for built_in, own in _classes.items() if issubclass(kind, own)]
    return any([issubclass(each, wanted) for each in [kind, *built_ins]])


def being_handled() -> Any:
    try:
        raise
    except BaseException as error:
        return None if str(error) == "No active exception to reraise" else carried(error)


def catching(wanted: Any) -> Any:
    """What an `except` clause must name to catch the current exception, or to let it pass."""
    return BaseException if is_kind(type(being_handled()), wanted) else ()


_BaseException: Any = class_for(BaseException)
_Exception: Any = class_for(Exception)
_OSError: Any = class_for(OSError)
_ValueError: Any = class_for(ValueError)
IOError = EnvironmentError = OSError


class ConnectionError(_OSError): ...


class ConnectionRefusedError(ConnectionError): ...


class ConnectionResetError(ConnectionError): ...


class EOFError(_Exception): ...


class GeneratorExit(_BaseException): ...


class StopAsyncIteration(_Exception): ...


class UnicodeError(_ValueError): ...


class Warning(_Exception): ...


class DeprecationWarning(Warning): ...


class UserWarning(Warning): ...


def exit(status: Any = None) -> None:
    raise SystemExit("" if status is None else str(status))


quit = exit
