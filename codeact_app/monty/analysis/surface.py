"""What the installed Monty has. Each fact is found by trying it, once for the life of the process."""

import builtins
import importlib
import re
from collections.abc import Callable
from functools import cache
from types import FunctionType

from codeact_app.monty.compat import library
from codeact_app.monty.compat.language import LIBRARY_MODULES, PACKAGES
from codeact_app.monty.compat.rewrite.classes import SPECIAL_METHODS
from codeact_app.monty.compat.rewrite.differences import BUILTIN_TYPES

MAX_REMEMBERED = 10_000

# One value of each type that scripts meet. `file` is open for reading.
_SAMPLES = """
import collections, csv, dataclasses, datetime, decimal, functools, hashlib, pathlib, random, re, time
@dataclasses.dataclass
class Record:
    field: int
samples = [
    "", b"", 1, 1.0, 1j, [], (), {}, set(), range(1), slice(1), file, OSError(), ValueError, lambda: 0,
    Record, Record(1), Record.__dataclass_fields__["field"], collections.Counter(), collections.deque(),
    collections.defaultdict(), collections.namedtuple("Row", "field")(1), csv.reader([]), csv.DictReader([]),
    csv.writer(file), csv.DictWriter(file, []), datetime.date, datetime.datetime, datetime.datetime(1, 1, 1),
    datetime.timedelta(), datetime.timezone, decimal.Decimal, decimal.Decimal(1), decimal.getcontext(),
    bytes, dict, float, functools.partial(len), functools.cache(len), hashlib.md5(), pathlib.Path,
    pathlib.Path("a"), random.Random(1), re.compile(""), re.match("", ""), time.gmtime(0), object,
]
"""
# Types that lack something which another type has, by the function that makes them.
_MADE_BY = {
    "range": "range(1)",
    "collections.defaultdict": "collections.defaultdict()",
    "dataclasses.fields[]": 'Record.__dataclass_fields__["field"]',
    **dict.fromkeys(("re.fullmatch", "re.match", "re.search", "re.finditer[]"), 're.match("", "")'),
}
_HAS_ATTRIBUTE = """
for sample in samples:
    try:
        if hasattr(sample, {name!r}):
            break
        sample.{name}(*[None] * 9)
    except AttributeError:
        continue
    except Exception:
        pass
    break
else:
    raise LookupError
"""
# Each way in which Python calls a special method by itself.
_USES = [
    *(f"x {operator} 1" for operator in "+ - * / // % ** @ << >> & | ^ == != < <= > >=".split()),
    *(f"1 {operator} x" for operator in "+ - * / // % ** @ << >> & | ^ in".split()),
    *(f"x {operator}= 1" for operator in "+ - * / // % ** @ << >> & | ^".split()),
    *(
        f"{function}(x)"
        for function in "abs bytes complex float hash int iter next repr round str hex".split()
    ),
    *(f"math.{function}(x)" for function in ("ceil", "floor", "trunc")),
    *"-x; +x; ~x; x(); x[0]; x[0] = 1; x.a; x.a = 1; f'{x:a}'; divmod(x, 1); divmod(1, x); Thing[0]".split(
        "; "
    ),
    "type('Owner', (), {'a': x})().a",
    "type('Owner', (), {'a': x})().a = 1",
]
_IS_CALLED = """
import math
def method(*arguments):
    raise LookupError
Thing = type("Thing", (), {{{name!r}: method}})
for use in {uses!r}:
    try:
        exec(use, {{"x": Thing(), "Thing": Thing, "math": math}})
    except (TypeError, AttributeError, ValueError, SyntaxError):
        pass
"""
_IMPLICIT = frozenset(
    name
    for kind in (float, int, list, set, property)
    for name in [*dir(kind), "__getattr__", "__del__", "__await__", "__imul__", "__itruediv__", "__missing__"]
    if name.startswith("__")
) - {"__init__", "__new__", "__init_subclass__", "__reduce__", "__getstate__", "__sizeof__", "__dir__"}
_REFUSED_KEYWORD = re.compile(r"unexpected keyword|no keyword arguments|not yet support|not supported yet")

_answers: dict[str, str] = {}


class Surface:
    """What Monty has, together with what the library adds."""

    def __init__(self, error_of: Callable[[str], str]) -> None:
        """`error_of` runs code, and gives the text of its error, which is empty if it has none."""
        self._error_of = error_of

    def _error(self, code: str) -> str:
        if (error := _answers.get(code)) is None:
            error = self._error_of(code)
            if len(_answers) < MAX_REMEMBERED:
                _answers[code] = error
        return error

    def has_module(self, name: str) -> bool:
        is_added = name in LIBRARY_MODULES or name in PACKAGES
        return is_added or not self._error(f"import {name}").startswith("ModuleNotFoundError")

    def has_member(self, module: str, name: str) -> bool:
        dotted = f"{module}.{name}"
        if library.find(dotted) or dotted in LIBRARY_MODULES or dotted in PACKAGES:
            return True
        error = self._error(f"from {module} import {name} as _member_")
        return not error.startswith(("ImportError", "ModuleNotFoundError"))

    def has_builtin(self, name: str) -> bool:
        return bool(library.find(name)) or (hasattr(builtins, name) and not self._error(f"_value_ = {name}"))

    def lacks_attribute(self, name: str, modules: frozenset[str]) -> bool:
        """Whether Python's types have this attribute, counting these modules', and none here does."""
        added = modules & LIBRARY_MODULES
        if (
            name not in _pythons_attributes(added)
            or library.method(name)
            or name in library.attributes(added)
        ):
            return False
        return self._error(_SAMPLES + _HAS_ATTRIBUTE.format(name=name)).startswith("LookupError")

    def lacks_on(self, maker: str, name: str) -> bool:
        """Whether what this function makes is known to lack the attribute, even if another type has it."""
        if maker not in _MADE_BY or name[0] == "_" or library.method(name):
            return False
        probe = f"{_SAMPLES}samples = [{_MADE_BY[maker]}]{_HAS_ATTRIBUTE.format(name=name)}"
        return self._error(probe).startswith("LookupError")

    def ignores_special_method(self, name: str) -> bool:
        if name not in _IMPLICIT or name in SPECIAL_METHODS:
            return False
        return not self._error(_IS_CALLED.format(name=name, uses=_USES)).startswith("LookupError")

    def refuses_keyword(self, origin: str, positional: int, keyword: str) -> bool:
        """For a function of Monty's own, such as `json.dumps`."""
        module = origin.rpartition(".")[0] and origin.partition(".")[0]
        call = f"{origin}({'None, ' * min(positional, 9)}{keyword}=True)"
        error = self._error(f"import {module or 'sys'}\n{call}")
        return bool(_REFUSED_KEYWORD.search(error)) and (keyword in error or "no keyword" in error)


@cache
def _pythons_attributes(modules: frozenset[str]) -> frozenset[str]:
    classes = [
        value
        for module in modules
        for name in library.members(module)
        if isinstance(value := getattr(importlib.import_module(module), name, None), type)
    ]
    kinds = (*BUILTIN_TYPES, range, slice, OSError, UnicodeDecodeError, *classes)
    special = (name for kind in (*kinds, type, FunctionType) for name in dir(kind) if name[:2] == "__")
    return frozenset(name for kind in kinds for name in dir(kind) if name[0] != "_").union(special)
