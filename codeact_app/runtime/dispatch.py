"""How a queued run reaches a worker. Only the dispatcher knows whether there is one machine or several."""

from abc import ABC, abstractmethod
from functools import cache

from django.conf import settings
from django.db.models import QuerySet
from django.utils.module_loading import import_string

from codeact_app.models import Run


class Dispatcher(ABC):
    separate_workers: bool
    """Whether `codeact worker` processes run the agents. If not, the only server runs them itself."""

    @abstractmethod
    def schedule(self, run_id: str) -> None:
        """Have a worker drive the run. Call inside the transaction that queues it."""

    @abstractmethod
    def interrupt(self, run_id: str, epoch: int) -> None:
        """Stop the work that began before this epoch. Call inside the transaction that raises the epoch."""

    @abstractmethod
    def start_lease(self, run_id: str) -> None:
        """Call inside the transaction that claims the run."""

    @abstractmethod
    def runs_to_recover(self) -> QuerySet[Run]:
        """The runs that nobody is driving, unless this process is."""

    @abstractmethod
    def live_workers(self) -> int:
        """How many processes run agents now."""

    @abstractmethod
    def start(self, run_agents: bool) -> None:
        """Begin the dispatcher's background work, on the running loop."""

    @abstractmethod
    async def stop(self) -> None:
        """Take no more runs."""


@cache
def current() -> Dispatcher:
    """The one that the settings name. It is loaded at first use, as most commands never need it."""
    return import_string(settings.CODEACT_DISPATCHER)()
