from collections import namedtuple
from typing import Any

from codeact_app.monty.compat.sandbox.bridge import host, hosted

Match = namedtuple("Match", "a b size")


def get_close_matches(word: Any, possibilities: Any, n: int = 3, cutoff: float = 0.6) -> list[Any]:
    return host("difflib.get_close_matches", word, list(possibilities), n, cutoff)


def _lines_of(name: str) -> Any:
    return lambda *arguments, **keywords: iter(hosted(name)(*arguments, **keywords))


unified_diff = _lines_of("difflib.unified_diff")
context_diff = _lines_of("difflib.context_diff")
ndiff = _lines_of("difflib.ndiff")


class SequenceMatcher:
    def __init__(self, isjunk: None = None, a: Any = "", b: Any = "", autojunk: bool = True) -> None:
        if isjunk is not None:
            raise NotImplementedError("SequenceMatcher takes no function for isjunk here")
        self.a, self.b, self.autojunk = a, b, autojunk

    def set_seqs(self, a: Any, b: Any) -> None:
        self.a, self.b = a, b

    def _ask(self, method: str, *arguments: Any) -> Any:
        return host("compare_sequences", method, self.a, self.b, self.autojunk, *arguments)

    def ratio(self) -> float:
        return self._ask("ratio")

    def quick_ratio(self) -> float:
        return self._ask("quick_ratio")

    def get_opcodes(self) -> list[Any]:
        return self._ask("get_opcodes")

    def get_matching_blocks(self) -> list[Any]:
        return [Match(*block) for block in self._ask("get_matching_blocks")]

    def find_longest_match(self, alo: int = 0, ahi: Any = None, blo: int = 0, bhi: Any = None) -> Any:
        return Match(*self._ask("find_longest_match", alo, ahi, blo, bhi))
