"""One page of a plan's rows, searched and sorted."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.core.paginator import Page, Paginator

from dashboard.timeline.plans import FATES, KINDS, Plan, Row
from dashboard.timeline.values import Argument

PAGE_ROWS = 50


@dataclass
class Cell:
    name: str
    argument: Argument | None  # None if the call has no such argument.
    number: str | None


@dataclass
class PlanTable:
    plan: Plan
    search: str = ""
    only: str = ""  # A key of KINDS.
    sort: str = ""  # "+" or "-", and an argument's name.
    page_number: Any = 1

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.plan.rows for name in row.arguments))

    @cached_property
    def common(self) -> dict[str, Any]:
        """Arguments that every call has alike are shown once. A number keeps its column."""
        rows, numeric = self.plan.rows, {name for _, name in self.plan.numeric}
        return {
            name: value
            for name, value in rows[0].arguments.items()
            if name not in numeric and all(repr(row.arguments.get(name, ...)) == repr(value) for row in rows)
        }

    @cached_property
    def columns(self) -> list[tuple[str, bool]]:
        """Each one's name, and whether it holds numbers."""
        numeric = {name for _, name in self.plan.numeric}
        return [(name, name in numeric) for name in self.names if name not in self.common]

    @cached_property
    def matching(self) -> list[Row]:
        rows = self.plan.rows
        if self.only in KINDS:
            rows = [row for row in rows if KINDS[self.only][1](row)]
        if words := self.search.casefold().split():
            rows = [row for row in rows if all(map(self._text(row).__contains__, words))]
        if self.sort:
            return sorted(rows, key=self._sort_key, reverse=self.sort[0] == "-")
        # What needs a person comes first, and what is over and done with last.
        return sorted(rows, key=lambda row: {"unknown": 0, None: 1, "done": 2}[row.earlier])

    @property
    def kinds(self) -> list[tuple[str, str, int]]:
        """What it can be narrowed to. The chosen kind stays on offer when its last row has gone."""
        return self.plan.counted(KINDS, always=self.only)

    @property
    def hidden_but_made(self) -> int:
        return len(self.plan.made) - sum(row.made for row in self.matching)

    @property
    def matching_new(self) -> list[int]:
        return [row.index for row in self.matching if not row.earlier]

    @property
    def matching_unknown(self) -> list[int]:
        return [row.index for row in self.matching if row.earlier == "unknown"]

    @cached_property
    def page(self) -> Page:
        return Paginator(self.matching, PAGE_ROWS).get_page(self.page_number)

    @property
    def shown(self) -> list[tuple[Row, str | None, list[Cell]]]:
        """Each row of the page, with what the approvers so far agree on for it, and its cells."""
        return [
            (row, self.plan.agreed.get(row.index), [self._cell(row, name) for name, _ in self.columns])
            for row in self.page
        ]

    def spreadsheet_rows(self) -> Iterator[list[Any]]:
        """Every call, whatever the search."""
        yield ["Call", "Tool", "Choice", *self.names]
        for row in self.plan.rows:
            choice = next(words for words, test in FATES.values() if test(row))
            numbers = {name: self.plan.number(row, name) for name in self.names}
            cells = [
                row.arguments.get(name) if number is None else number for name, number in numbers.items()
            ]
            yield [row.index, row.call["tool"], choice, *cells]

    def _cell(self, row: Row, name: str) -> Cell:
        number = self.plan.number(row, name)
        argument = Argument(name, row.arguments[name], "") if name in row.arguments else None
        return Cell(name, argument, None if number is None else f"{number:,f}")

    def _text(self, row: Row) -> str:
        numbers = (
            f"{n:f} {n:,f}" for name in row.arguments if (n := self.plan.number(row, name)) is not None
        )
        return " ".join([row.call["tool"], *map(str, row.arguments.values()), *numbers]).casefold()

    def _sort_key(self, row: Row) -> tuple[bool, Any]:
        value = row.arguments.get(self.sort[1:], "")
        number = value if type(value) is int else self.plan.number(row, self.sort[1:])
        return (False, str(value).casefold()) if number is None else (True, number)
