"""What the host holds for a script's calls: their arguments until they end, then their results."""

from codeact_app.monty.execution.limits import LimitExceeded

MAX_MEGABYTES = 96
MAX_HELD_MEGABYTES = 16  # A held call is also stored and shown.


class CallSizes:
    """Calls are keyed by Monty's id for their future."""

    def __init__(self) -> None:
        self._sizes: dict[int, int] = {}
        self.total = 0
        self._held = 0

    def note(self, future: int, size: int) -> None:
        self.forget(future)
        self._sizes[future] = size
        self.total += size

    def forget(self, future: int) -> None:
        self.total -= self._sizes.pop(future, 0)

    def has_room(self, size: int) -> bool:
        return not self.total or self.total + size <= MAX_MEGABYTES * 1_000_000

    def require_room(self, size: int) -> None:
        if not self.has_room(size):
            raise _too_much(f"the calls that the script has not yet awaited hold over {MAX_MEGABYTES} MB")

    def hold(self, future: int) -> None:
        """One call alone may be as large as any other."""
        size = self._sizes.get(future, 0)
        if self._held and self._held + size > MAX_HELD_MEGABYTES * 1_000_000:
            raise _too_much(f"the calls that wait for approval hold over {MAX_HELD_MEGABYTES} MB")
        self._held += size


def _too_much(what: str) -> LimitExceeded:
    return LimitExceeded(f"MemoryError: {what}. Gather fewer at a time.")
