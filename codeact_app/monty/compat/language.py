"""What scripts cannot use, as the model is told it, and what to write instead."""

import re
from dataclasses import dataclass
from pathlib import Path

from codeact_app.monty.compat.pythons_own import PYTHONS

# The check asks Monty itself. These are for what cannot wait for it, and tests hold them to Monty.
MONTY_MODULES = frozenset(
    """asyncio base64 binascii bisect collections colorsys copy csv dataclasses datetime decimal fnmatch
    functools hashlib itertools json keyword math os os.path pathlib posixpath random re stat statistics sys
    time tomllib typing unicodedata""".split()
)
BUILTINS = frozenset(
    """ArithmeticError AssertionError AttributeError BaseException Ellipsis Exception FileExistsError
    FileNotFoundError ImportError IndexError IsADirectoryError KeyError KeyboardInterrupt LookupError
    MemoryError ModuleNotFoundError NameError NotADirectoryError NotImplemented NotImplementedError OSError
    OverflowError PermissionError RecursionError RuntimeError StopIteration SyntaxError SystemExit
    TimeoutError TypeError UnboundLocalError UnicodeDecodeError UnicodeEncodeError ValueError
    ZeroDivisionError abs all any bin bool bytes chr complex dict divmod enumerate eval exec filter float
    format frozenset getattr hasattr hash hex id int isinstance issubclass iter len list locals map max min
    next object oct open ord pow print property range repr reversed round set setattr slice sorted str sum
    tuple type zip""".split()
)
# Those that `sandbox/modules` provides or adds to, and those that are wholly the host's.
LIBRARY_MODULES = frozenset(PYTHONS).union(
    path.stem.replace("_", ".") for path in Path(__file__).parent.glob("sandbox/modules/[!_]*.py")
)
MODULES = MONTY_MODULES | LIBRARY_MODULES
PACKAGES = frozenset({"email", "urllib", "xml", "xml.etree", "xml.sax"})  # These hold only modules.
_SELDOM_WANTED = set(
    "ast colorsys json.decoder keyword numbers os.path posixpath shlex stat xml.sax.saxutils zlib".split()
)
PROVIDED_NAMES = frozenset({"asyncio", "call_tool"})

# What to do without a module, a built-in name or a module's member.
_INSTEAD = {
    **dict.fromkeys(("pandas", "polars"), "Use `csv.DictReader`, dicts and `statistics`."),
    **dict.fromkeys(("numpy", "scipy"), "Use lists, `math` and `statistics`."),
    **dict.fromkeys(("matplotlib", "plotly", "seaborn"), "Write a chart as SVG text."),
    **dict.fromkeys(
        ("aiohttp", "http", "httpx", "requests", "socket", "subprocess", "urllib"),
        "There is no network or subprocess: use the tools that you were given.",
    ),
    **dict.fromkeys(
        ("docx", "openpyxl", "pypdf", "sqlite3", "zipfile"),
        "Use a tool for such files, if you were given one.",
    ),
    **dict.fromkeys(("concurrent", "threading"), "Use `asyncio.gather`."),
    **dict.fromkeys(("asyncio.TaskGroup", "asyncio.wait_for"), "Use `asyncio.gather` or `asyncio.wait`."),
    "dir": "Use `vars`.",
    "types": "Use a dataclass or a dict.",
    "tempfile": "Write in a folder that you were given, or use `io.StringIO`.",
    "bytearray": "Use `bytes` or a list of integers.",
}


@dataclass(frozen=True, slots=True)
class Gap:
    """A feature that Monty lacks. `error` matches Monty's words for it."""

    feature: str
    instead: str
    error: str

    @property
    def hint(self) -> str:
        return f"Monty does not support {self.feature}: {self.instead}."


GAPS = {
    "subclass": Gap("subclassing `dict`, `str` or other built-in types", "wrap one", "support subclassing"),
    "class body": Gap(
        "metaclasses or nested classes", "keep to methods and variables", "support (class bodies|metaclasses)"
    ),
    "new syntax": Gap(
        "`except*`, `type X = ...` or t-strings",
        "use the older forms",
        "support (exception groups|type aliases|template strings)",
    ),
    "file mode": Gap("file modes with `+`", "use `r`, `w` or `a`", "update modes"),
    "waiting": Gap(
        "files or tools inside `__str__`, a `groupby` key or the like",
        "use a loop",
        "cannot suspend in this synchronous context",
    ),
}


def hint_for(error_text: str) -> str | None:
    """What to use instead, if this error means that Monty lacks something."""
    error_text = error_text[-2000:]
    for gap in GAPS.values():
        if re.search(gap.error, error_text):
            return gap.hint
    if re.search(r"'os\.(environ|getenv)' is not supported", error_text):
        return "There are no environment variables: use the tools that you were given."
    if re.search(r"(literal for int|string to float).*[^\D0-9]", error_text):
        return "For digits outside ASCII, go through `Decimal(text)`."
    if found := re.search(r"No module named '([\w.]+)'", error_text):
        instead = _INSTEAD.get(found[1].partition(".")[0])
        return instead or "Only the modules that your instructions list can be imported."
    if found := re.search(r"module '([\w.]+)' has no attribute '(\w+)'", error_text):
        return _INSTEAD.get(f"{found[1]}.{found[2]}")
    if found := re.search(r"cannot import name '(\w+)' from '([\w.]+)'", error_text):
        return _INSTEAD.get(f"{found[2]}.{found[1]}")
    if found := re.search(r"name '(\w+)' is not defined", error_text):
        return f"Add `import {found[1]}`." if found[1] in MODULES else _INSTEAD.get(found[1])
    return None


def summary() -> str:
    """The language, as the model is told it."""
    return (
        f"Modules, some with only their everyday parts: {', '.join(sorted(MODULES - _SELDOM_WANTED))}.\n"
        f"Not supported: {'; '.join(gap.feature for gap in GAPS.values())}."
    )
