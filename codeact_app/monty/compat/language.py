"""Which parts of Python Monty has, and what to write in place of the rest."""

import re
from dataclasses import dataclass
from datetime import date


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


MODULES = _words(
    """asyncio base64 binascii bisect collections colorsys copy csv dataclasses datetime decimal fnmatch
    functools hashlib itertools json keyword math os os.path pathlib posixpath random re stat statistics sys
    time tomllib typing unicodedata"""
)

BUILTINS = _words(
    """ArithmeticError AssertionError AttributeError BaseException Ellipsis Exception FileExistsError
    FileNotFoundError ImportError IndexError IsADirectoryError KeyError KeyboardInterrupt LookupError
    MemoryError ModuleNotFoundError NameError NotADirectoryError NotImplemented NotImplementedError OSError
    OverflowError PermissionError RecursionError RuntimeError StopIteration SyntaxError SystemExit
    TimeoutError TypeError UnboundLocalError UnicodeDecodeError UnicodeEncodeError ValueError
    ZeroDivisionError abs all any bin bool bytes chr complex dict divmod enumerate eval exec filter float
    format frozenset getattr hasattr hash hex id int isinstance issubclass iter len list locals map max min
    next object oct open ord pow print property range repr reversed round set setattr slice sorted str sum
    tuple type zip"""
)

PROVIDED_NAMES = frozenset({"asyncio", "call_tool"})

# Modules of which Monty has only a small part, with all of that part.
PARTIAL_MODULES = {
    "asyncio": _words(
        """ALL_COMPLETED FIRST_COMPLETED FIRST_EXCEPTION InvalidStateError Task create_task gather run sleep
        wait"""
    ),
    "collections": _words("Counter defaultdict deque namedtuple"),
    "dataclasses": _words("FrozenInstanceError MISSING dataclass field is_dataclass"),
    "functools": _words("cache lru_cache partial reduce"),
    "pathlib": _words("Path"),
}

# What to do without a module, a built-in name or a module's member.
_INSTEAD = {
    "io": "Pass `text.splitlines()` to `csv.reader`, and write with `open(path, 'w')` or `str.join`.",
    "string": "Write the characters out as a literal.",
    "textwrap": "Use slices and `str.split`.",
    "operator": "Use a lambda.",
    "heapq": "Use `sorted(...)[:n]`, `min` or `bisect.insort`.",
    "enum": "Use plain constants.",
    "uuid": "Use `os.urandom(16).hex()`.",
    "glob": "Use `Path(folder).glob(pattern)`.",
    "shutil": "Use `Path.read_bytes`, `write_bytes`, `rename` and `unlink`.",
    "pprint": "Use `json.dumps(value, indent=2)`.",
    "calendar": "Use `datetime.date` and `timedelta`.",
    "zoneinfo": "Use `datetime.timezone(timedelta(hours=...))`.",
    "collections.abc": "Import the name from `typing`.",
    **dict.fromkeys(("logging", "traceback", "warnings"), "Use `print`."),
    **dict.fromkeys(("pandas", "polars"), "Use `csv.DictReader`, dicts and `statistics`."),
    **dict.fromkeys(("numpy", "scipy"), "Use lists, `math` and `statistics`."),
    **dict.fromkeys(("matplotlib", "plotly", "seaborn"), "Write a chart as SVG text."),
    **dict.fromkeys(
        ("aiohttp", "http", "httpx", "requests", "socket", "subprocess", "urllib"),
        "There is no network or subprocess: use the tools that you were given.",
    ),
    **dict.fromkeys(("IOError", "EnvironmentError", "ConnectionError"), "Use `OSError`."),
    **dict.fromkeys(("exit", "quit", "sys.exit"), "Use `if`/`else`, or raise an exception."),
    **dict.fromkeys(
        ("collections.OrderedDict", "typing.TypedDict", "dataclasses.asdict"), "Use a plain `dict`."
    ),
    "typing.NamedTuple": "Use `collections.namedtuple` or a dataclass.",
    "datetime.UTC": "Use `datetime.timezone.utc`.",
    "csv.Sniffer": "Count the candidate separators in the first line.",
    "asyncio.Semaphore": "Gather the calls in batches.",
    "bytearray": "Use `bytes` or a list of integers.",
    "callable": "Call the value, and catch `TypeError`.",
    "vars": "Read the attributes by name.",
}


@dataclass(frozen=True, slots=True)
class Gap:
    """A feature that Monty lacks. `error` matches Monty's words for it, and `code` the script's."""

    feature: str
    instead: str
    error: str
    code: str = ""

    @property
    def hint(self) -> str:
        return f"Monty does not support {self.feature}: {self.instead}."


_BUILTIN_METHODS = "|".join(
    sorted({name for kind in (dict, list, set, str, date) for name in dir(kind) if name[0] != "_"})
)

GAPS = {
    "yield": Gap("`yield`", "build a list and return it", "support yield"),
    "del": Gap("`del`", "use `.pop(key)`", "support the 'del'"),
    "async blocks": Gap(
        "`async with` or `async for`", "use `await` in plain loops", "support async (context|for|compre)"
    ),
    "except*": Gap("`except*`", "use `except`", "support exception groups"),
    "type alias": Gap("`type X = ...`", "use an assignment", "support type aliases"),
    "t-string": Gap("t-strings", "use f-strings", "support template strings"),
    "method decorator": Gap(
        "decorators on methods, such as `@property`",
        "use plain methods or functions",
        "support method decorators",
    ),
    "class body": Gap(
        "metaclasses, or class bodies with more than methods and variables",
        "move the rest out of the class",
        "support (class bodies|metaclasses)",
    ),
    "subclass": Gap(
        "subclassing exceptions or other built-in types",
        "raise `ValueError` or `RuntimeError`, and keep data in attributes",
        "support subclassing",
    ),
    "super": Gap("`super()`", "call `Base.method(self, ...)`", "name 'super' is not defined"),
    "operator method": Gap(
        "`len()` or `[]` on your own classes",
        "call a named method",
        "has no len|not subscriptable",
        r"def __(len|getitem)__",
    ),
    "next": Gap(
        "`next()` on a generator expression",
        "write `next(iter(...), default)`",
        "'list' object is not an iterator",
    ),
    "method value": Gap(
        "methods of built-in types as values, such as `key=d.get` or `map(str.strip, ...)`",
        "use a lambda",
        r"(?:'(?:dict|list|str|set|Counter|[\w.]*defaultdict)' object|type object '[\w.]+')"
        f" has no attribute '({_BUILTIN_METHODS})'",
        r"\.{}\b(?!\s*\()",
    ),
    "print file": Gap("`print(file=f)`", "use `f.write(text)`", "'file' argument must be"),
    "gather keywords": Gap(
        "`gather(return_exceptions=True)`",
        "gather calls to an async function that catches the error",
        r"gather\(\) does not yet support",
    ),
    "file mode": Gap(
        "file modes `x` and `+`",
        "use `r`, `w` or `a`",
        r"exclusive creation mode|update modes",
    ),
    "text options": Gap(
        "`encoding=` or other options in `Path.read_text` and `write_text`, or `errors=` in `open`",
        "leave them out",
        r"(read|write)_text\(\) takes (no|exactly one)|'errors' argument is not",
    ),
    "encoding": Gap(
        "naming an encoding such as `utf-8-sig` or `latin-1`",
        "leave it out; text files, Excel's included, are decoded for you and written as UTF-8",
        "unknown encoding|'encoding' argument is not",
    ),
    "replacement": Gap(
        "a function as the replacement in `re.sub`",
        "use a replacement string, or build the text in a loop over `re.finditer`",
        "callable replacement is not",
    ),
    "exception arguments": Gap(
        "exceptions made from anything but one string", "pass an f-string", "zero or one string argument"
    ),
    "class attribute": Gap("`x.__class__`", "use `type(x)`", "has no attribute '__class__'"),
    "date method": Gap(
        "`datetime.utcnow` or `isocalendar`",
        "use `datetime.now(timezone.utc)` or `strftime('%G-%V')`",
        "has no attribute '(utcnow|isocalendar)'",
    ),
    "environment": Gap(
        "environment variables",
        "use the tools that you were given",
        r"'os\.(environ|getenv)' is not supported",
    ),
    "path method": Gap(
        "`Path.relative_to`, `parents` or `touch`",
        "use `os.path.relpath`, `.parent` or `write_text('')`",
        "Path' object has no attribute '(relative_to|parents|touch)'",
    ),
    "translate": Gap(
        "`str.translate`", "use `str.replace` or `re.sub`", "has no attribute '(translate|maketrans)'"
    ),
}

_MODULE_LIST = ", ".join(sorted(MODULES))
_COMMON_BUILTINS = "bytearray, callable, dir, globals, input, vars, IOError"


def summary() -> str:
    """The language, as the model is told it."""
    partial = "; ".join(
        f"{module} has only {', '.join(sorted(names))}" for module, names in PARTIAL_MODULES.items()
    )
    return "\n".join(
        [
            f"Modules: {_MODULE_LIST}. No other module or package can be imported.",
            f"Some are partial: {partial}.",
            f"Missing built-ins include {_COMMON_BUILTINS}.",
            "Not supported:",
            *(f"- {gap.feature}: {gap.instead}" for gap in GAPS.values()),
        ]
    )


def hint_for(error_text: str, code: str) -> str | None:
    """What to use instead, if this error means that Monty lacks something."""
    error_text = error_text[-2000:]
    for gap in GAPS.values():
        if (found := re.search(gap.error, error_text)) and re.search(gap.code.format(*found.groups()), code):
            return gap.hint
    if found := re.search(r"No module named '([\w.]+)'", error_text):
        instead = _INSTEAD.get(found[1]) or _INSTEAD.get(found[1].partition(".")[0])
        return f"{instead + ' ' if instead else ''}Monty has only these modules: {_MODULE_LIST}."
    if found := re.search(r"module '([\w.]+)' has no attribute '(\w+)'", error_text):
        return _member_hint(found[1], found[2])
    if found := re.search(r"cannot import name '(\w+)' from '([\w.]+)'", error_text):
        return _member_hint(found[2], found[1])
    if found := re.search(r"name '(\w+)' is not defined", error_text):
        return f"Add `import {found[1]}`." if found[1] in MODULES else _INSTEAD.get(found[1])
    return None


def _member_hint(module: str, name: str) -> str | None:
    if module not in MODULES:
        return None
    has = PARTIAL_MODULES.get(module)
    extent = f"has only {', '.join(sorted(has))}" if has else "is a subset of Python's"
    return f"{_INSTEAD.get(f'{module}.{name}', '')} Monty's `{module}` {extent}.".lstrip()
