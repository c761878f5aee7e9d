import asyncio
from typing import Any

from django.conf import settings

from codeact_app.errors import SetupError
from codeact_app.runtime import dispatch
from dashboard.management.base import PlainCommand
from dashboard.operations import isolation, process


class Command(PlainCommand):
    help = "Run the agents, on PostgreSQL."

    def handle(self, **options: Any) -> None:
        if not dispatch.current().separate_workers:
            raise SetupError(
                "A worker needs PostgreSQL and Redis: set DATABASE_URL and REDIS_URL. "
                "On SQLite, `codeact serve` runs the agents itself."
            )
        process.prepare(run_agents=True)
        asyncio.run(self._work())

    async def _work(self) -> None:
        async with process.background_work(run_agents=True) as asked_to_stop:
            self.stdout.write(f"The worker is ready for {settings.CODEACT_MAX_ACTIVE_RUNS} runs at once.")
            self.stdout.write(f"Sandboxes: {isolation.describe()}")
            self.stdout.flush()
            await asked_to_stop.wait()
