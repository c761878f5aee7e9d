"""Random calls and programs, for comparing the sandbox with Python."""

import importlib
import random

HEADER = """\
import base64, binascii, bisect, calendar, collections, datetime, decimal, fnmatch, heapq, html
import itertools, json, math, operator, os.path, pathlib, re, statistics, string, textwrap, unicodedata
import urllib.parse
def shown(value):
    if isinstance(value, (set, frozenset)):
        return sorted([shown(each) for each in value])
    if isinstance(value, float):
        return f"{value:.12g}"
    kind = type(value).__name__
    if hasattr(value, "__next__") or kind.islower() and kind not in KEPT:
        return [shown(each) for each in itertools.islice(value, 8)]
    return [shown(each) for each in value] if type(value) in (list, tuple) else repr(value)
KEPT = "str bytes int bool dict complex range date datetime time timedelta timezone deque list tuple".split()
"""
TEXTS = [
    "",
    "a",
    "A b",
    " a,b ,, c\n",
    "ß İ ǆ",
    "12",
    "-1.50",
    "1_0",
    "x\r\ny\x1cz",
    "٣²",
    "a/b.tar.gz",
    "%s {}",
]
NUMBERS = ["0", "1", "2", "-1", "3", "7", "-5", "True", "0.5", "2.5", "-1.5", "2.675", "1e16"]
LISTS = ["[]", "[3, 1, 2]", "[1.5, 2, 2]", "['b', 'A', 'a']", "(1, 2)", "[('a', 1), ('b', 2)]", "range(5)"]
DATES = [
    "datetime.date(2024, 2, 29)",
    "datetime.datetime(2021, 1, 3, 4, 5, 6, 700)",
    "datetime.timedelta(hours=1.5)",
]
DECIMALS = ["decimal.Decimal('2.50')", "decimal.Decimal('-0.125')", "decimal.Decimal('1E+2')"]
PATTERNS = [r"^\w+$", r"(a)|(b)", r"\s*", r"\b", r"[^,]+", r"(?i)B|ss", r"(?P<n>\d)(x)?", r"(?m)^.|\Z", r"\W"]
FORMATS = ["", ">8", "08.2f", ",", "+.1%", "^7s", "x", "e", "#b", "%Y-%m-%d %H:%M", "%a %b %j %U %y", "_d"]
VALUES = [
    [*map(repr, TEXTS)],
    NUMBERS,
    LISTS,
    ["None", "b'a b'", "b''", "{'a': 1, 'b': 2}", "{1, 2}", *DATES, *DECIMALS, *map(repr, FORMATS[1:])],
]
RECEIVERS = [
    *map(repr, TEXTS),
    *NUMBERS[2:],
    *LISTS,
    *DATES,
    *DECIMALS,
    *(
        "b' a,B\\n'",
        "{'a': 1, 'b': 2}",
        "{1, 2, 3}",
        "collections.Counter('abca')",
        "collections.deque([1, 2], 3)",
    ),
    *("pathlib.Path('/a/b.tar.gz')", "re.compile('(a)|,')", "re.search('(?P<n>a)(x)?(.)', 'cab')"),
]
MODULES = """base64 binascii bisect calendar fnmatch heapq html itertools json math operator os.path
    statistics string textwrap unicodedata urllib.parse""".split()
BUILTINS = """abs all any ascii bin bool bytes chr dict divmod enumerate float format frozenset hex int
    len list max min oct ord pow range repr reversed round set sorted str sum tuple zip""".split()
OPERATORS = "+ - * / // % < <= == != in & | ^ >>".split()
# These read the machine or the clock, change files, or may rightly pick any item.
NOT_COMPARABLE = frozenset(
    """abspath absolute astimezone chmod cwd exists expanduser expandvars getatime getctime
    getmtime getsize glob hardlink_to home isdir isfile islink ismount iterdir lexists link_to
    mkdir now open pop realpath relpath rename resolve rglob rmdir samefile sameopenfile
    symlink_to timestamp today touch unlink utcnow write_bytes write_text""".split()
)


def calls(seed, count, available):
    """Expressions with no effects that use built-in types and modules. `available` filters members."""
    rng = random.Random(seed)
    names = {}
    exec(HEADER, names)
    functions = BUILTINS + [
        f"{module}.{name}"
        for module in MODULES
        for name in dir(importlib.import_module(module))
        if name[0].islower() and name not in NOT_COMPARABLE and available(module, name)
    ]

    def arguments():
        kind = rng.choice(VALUES)
        return ", ".join(
            rng.choice(rng.choice([kind, *VALUES[:2]])) for _ in range(rng.choice([0, 1, 1, 1, 2, 2, 3]))
        )

    def method():
        receiver = rng.choice(RECEIVERS)
        value = eval(receiver, names)
        name = rng.choice([name for name in dir(value) if name[0] != "_" and name not in NOT_COMPARABLE])
        call = f"({arguments()})" if callable(getattr(value, name)) else ""
        return f"(lambda x: (x.{name}{call}, x))({receiver})"

    def pattern():
        function = rng.choice(["search", "match", "fullmatch", "findall", "split", "sub"])
        replacement = rng.choice([r"'-', ", r"r'<\g<0>\n>', ", "lambda m: str(m.span()), "]) * (
            function == "sub"
        )
        return f"re.{function}({rng.choice(PATTERNS)!r}, {replacement}{rng.choice(TEXTS)!r})"

    def value():
        return rng.choice(rng.choice(VALUES))

    makers = [
        method,
        method,
        pattern,
        lambda: f"{rng.choice(functions)}({arguments()})",
        lambda: f"{rng.choice(functions)}({arguments()})",
        lambda: f"({value()}) {rng.choice(OPERATORS)} ({value()})",
        lambda: f"format({value()}, {rng.choice(FORMATS)!r})",
    ]
    return [rng.choice(makers)() for _ in range(count)]


def printing(expressions):
    """A script that prints one line for each: its value, or `!` if it raises."""
    attempt = "try:\n    print(ascii(shown({})))\nexcept Exception:\n    print('!')\n"
    return HEADER + "".join(map(attempt.format, expressions))


PROGRAM_HEADER = """\
import itertools
def note(value):
    print("note", value)
    return value
class Odd(Exception):
    pass
class Box:
    def __init__(self, size): self.size = size
    def __len__(self): return abs(self.size) % 3
    def __lt__(self, other): return self.size < other.size
    @property
    def double(self): return note(self.size * 2)
def risky(value):
    if value % 5 == 3:
        raise Odd(value)
    return 6 // (value % 4)
"""


class _Program:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.generators = []

    def pick(self, *templates, **parts):
        """Fills one of the templates, making each part only where it is used."""
        pieces = self.rng.choice(templates).split("$")
        return "".join(parts[piece]() if index % 2 else piece for index, piece in enumerate(pieces))

    def number(self, depth=0):
        simple = ("a", "b", "1", "2", "3", "note(a)")
        nested = (
            *("($n$ + $n$)", "risky($n$)", "note($n$)", "Box($n$).double", "next(iter($i$), 9)", "sum($i$)"),
            *(
                "($n$ if $t$ else $n$)",
                "(Box($n$) and Box($n$)).size",
                "(Box($n$) or Box(4)).size",
                "next(kept, 8)",
            ),
            "max(map(Box, $i$), default=Box(0)).size",
        )
        return self.pick(*simple, *(nested if depth < 2 else ()), **self.parts(depth))

    def test(self, depth=0):
        tests = ("$n$ % 2", "Box($n$)", "not Box($n$)", "Box($n$) < Box($n$) < Box(4)", "$n$ in $i$")
        return self.pick(*tests, "any($n$ > 2 for a in $i$)", "all(Box(b) for b in $i$)", **self.parts(depth))

    def items(self, depth=0):
        simple = (
            "range(4)",
            "[3, 1, 2]",
            "pile[:5]",
            *(f"{name}($n$, 1)" for name in self.generators if depth < 3),
        )
        nested = (
            *(
                "($n$ for a in $i$)",
                "(note(b) for b in $i$ if $t$)",
                "(a + b for a in $i$ for b in range(2))",
            ),
            *(
                "(a * b for a, b in zip($i$, $i$))",
                "(a - b for a, b in enumerate($i$))",
                "itertools.islice(kept, 2)",
            ),
        )
        return self.pick(*simple, *(nested if depth < 2 else ()), **self.parts(depth))

    def parts(self, depth):
        return {
            "n": lambda: self.number(depth + 1),
            "t": lambda: self.test(depth + 1),
            "i": lambda: self.items(depth + 1),
        }

    def block(self, depth, *extra):
        def inner(*more):
            return lambda: "\n    " + self.block(depth + 1, *extra, *more).replace("\n", "\n    ") + "\n"

        simple = (
            "a = $n$",
            "b = $n$ % 7",
            "print(a, b)",
            "pile.append($n$)",
            "del pile[:1]",
            "print(list($i$))",
            *extra,
        )
        nested = (
            *("if $t$:$b$else:$b$", "for a in $i$:$l$", "for b in list($i$):$l$else:$b$"),
            *("try:$b$except Odd as error:$b$", "try:$b$except ZeroDivisionError:$b$else:$b$"),
        )
        parts = {**self.parts(0), "b": inner(), "l": inner("if $t$: break", "if $t$: continue")}
        lines = (
            self.pick(*simple, *(nested * 2 if depth < 2 else ()), **parts)
            for _ in range(self.rng.randint(1, 3))
        )
        return "\n".join(line.rstrip() for line in lines)


def program(seed):
    """A script of generators, lazy iterators, special methods and exceptions, which prints as it goes."""
    maker, lines = (
        _Program(seed),
        [PROGRAM_HEADER, "a, b, pile, kept = 1, 2, [4, 5], (note(n) for n in range(9))"],
    )
    for name in ("first", "second"):
        body = maker.block(0, "yield $n$", "yield $n$", "yield from $i$", "if $t$: return") + "\nyield a"
        lines.append(f"def {name}(a, b):\n    " + body.replace("\n", "\n    "))
        maker.generators.append(name)
    for _ in range(4):
        body = maker.block(0).replace("\n", "\n    ")
        lines.append(
            f"try:\n    {body}\nexcept (Odd, ZeroDivisionError) as error:\n    print(type(error).__name__)"
        )
    return "\n".join(lines)
