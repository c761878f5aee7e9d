"""One routine of the desk's agent."""

from codeact_app.actions import configuration, routines
from codeact_app.configuration import SECTIONS, Entry
from codeact_app.models import Routine
from codeact_app.runtime.database import db
from tests.support.desk import pending


class Weekly:
    def __init__(self, desk):
        self.desk = desk

    def apply(self, code="print('done')", **table):
        """As `codeact apply` does."""
        table = {"agent": self.desk.agent.name, "code": code, **table}
        return configuration.apply(None, [Entry(SECTIONS["routines"], "weekly", table)])[0]

    def create(self, user, code="print('done')", **table):
        return routines.create_routine(user, self.desk.agent.pk, "weekly", {"code": code, **table})

    @property
    def row(self):
        return Routine.objects.get()

    async def start(self, user=None, files=(), **values):
        run = await db(routines.start_routine, user or self.desk.operator, "weekly", values, files)
        return await self.desk.settle(run)

    async def approved(self, **values):
        return await self.desk.approve(await self.start(**values))

    async def asks(self):
        """The request that a new run makes about its code, if any. It is then rejected."""
        run = await self.start()
        for approval in pending(run):
            await self.desk.reject(run)
            return approval.subject
        return None
