import asyncio
import json

from django.db.models import Max, Sum

from codeact_app.approvals import inbox
from codeact_app.runtime import broadcast
from codeact_app.runtime.database import slow_db
from dashboard.sockets.watcher import Watcher

_COALESCE_SECONDS = 0.2


class InboxWatcher(Watcher):
    """Sends how many approvals wait for this person, whenever those that they see may have changed."""

    group = broadcast.INBOX_GROUP
    shown: dict[str, object] | None = None

    async def catch_up(self) -> None:
        self.poll_due = False
        state = await self.in_time(slow_db(self._read))
        await self.admit()
        if state != self.shown:
            self.shown = state
            await self.send(json.dumps({"pending": state["pending"]}))
        await asyncio.sleep(_COALESCE_SECONDS)

    def _read(self) -> dict[str, object]:
        user = self.signed_in_user()
        # A vote or an edit changes a card without changing the count, but it always adds an event.
        marks = inbox.pending_for(user).aggregate(newest=Max("id"), events=Sum("run__last_seq"))
        return marks | {"pending": inbox.count_for(user)}
