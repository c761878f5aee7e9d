"""What a check found."""

from dataclasses import dataclass

from codeact_app.monty.compat.language import hint_for

MAX_SHOWN = 10


@dataclass(frozen=True, slots=True, order=True)
class Diagnostic:
    line: int
    column: int  # Both count from 1.
    message: str


@dataclass(frozen=True, slots=True)
class CheckResult:
    diagnostics: tuple[Diagnostic, ...] = ()

    @property
    def ok(self) -> bool:
        return not self.diagnostics

    @property
    def text(self) -> str:
        """The faults, for the model."""
        if self.ok:
            return ""
        lines = [f"line {found.line}: {found.message}" for found in self.diagnostics[:MAX_SHOWN]]
        more = ["There are more faults after these."] if len(self.diagnostics) > MAX_SHOWN else []
        return "\n".join(["The script did not pass its check, so none of it ran.", *lines, *more])


def with_hint(error: str) -> str:
    hint = hint_for(error)
    return f"{error}. {hint}" if hint else error
