"""What is left of a run's disk budget. Its files count, and so do its scripts' records."""

from codeact_app.runs import budgets
from codeact_app.runs.calls import MAX_VALUE_CHARS
from codeact_app.worker.journal import Journal
from codeact_app.worker.steps import RunScript

# A run's page loads all of its events, so they are bounded far below the disk budget.
MAX_EVENTS = 200_000  # For each prompt. A call is two.
DETAILED_BYTES = 8 * 1024 * 1024  # Past this, events keep less of each value. The ledger keeps all.
BRIEF_VALUE_CHARS = 100


class RunSpace:
    def __init__(self, step: RunScript, journal: Journal) -> None:
        self.budget = step.setup.agent.max_disk_bytes
        self.free = self.budget - step.run.disk_bytes - step.run.recorded_bytes
        self._recorded = step.run.recorded_bytes
        self._events = budgets.spent(step.run, "events")
        self._journal = journal

    @property
    def value_chars(self) -> int:
        """How much of an argument or a result an event keeps."""
        detailed = self._recorded < min(DETAILED_BYTES, self.budget // 4)
        return MAX_VALUE_CHARS if detailed else BRIEF_VALUE_CHARS

    @property
    def used_up(self) -> str:
        return f"the run's disk budget of {self.budget:,} bytes is used up"

    def obstacle(self, size: int) -> str | None:
        """Why this many more bytes cannot be recorded."""
        if self._events >= MAX_EVENTS:
            return f"the run has reached its limit of {MAX_EVENTS:,} events for one prompt"
        return self.used_up if size > self.free else None

    def record(self, size: int, events: int = 0) -> None:
        self.free -= size
        self._recorded += size
        self._events += events
        self._journal.recorded_bytes += size
