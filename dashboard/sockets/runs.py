import re
from collections import deque
from typing import Any
from urllib.parse import parse_qs

from codeact_app.access import permissions
from codeact_app.errors import Invalid
from codeact_app.runs import events
from codeact_app.runtime import broadcast
from codeact_app.runtime.database import db
from dashboard.sockets.watcher import Watcher

_EVENTS_A_READ = 500
_FRAME_CHARS = 512 * 1024
_NOTICES_KEPT = 32


class RunWatcher(Watcher):
    """Sends each event of a run once and in order."""

    async def connect(self) -> None:
        after = parse_qs(self.scope["query_string"].decode("latin-1")).get("after", ["0"])[-1]
        self.run_id = self.scope["url_route"]["kwargs"]["run_id"]
        if not re.fullmatch(r"[0-9]{1,9}", after) or not re.fullmatch(r"[0-9a-f]{1,32}", self.run_id):
            await self.close(4000 + Invalid.status)
            return
        self.sent = int(after)
        self.group = broadcast.run_group(self.run_id)
        # Whatever falls out of here shows as a gap, and is read from the table.
        self.notices: deque[dict[str, Any]] = deque(maxlen=_NOTICES_KEPT)
        await super().connect()

    def heard(self, message: dict[str, Any]) -> None:
        self.notices.append(message)

    async def catch_up(self) -> None:
        while self.poll_due or self.notices:
            if self.poll_due:
                await self._send_stored()
                continue
            texts = []
            while self.notices and not self.poll_due:
                notice = self.notices.popleft()
                if notice["first"] == self.sent + 1 and notice["text"]:
                    texts.append(notice["text"])
                    self.sent = notice["last"]
                elif notice["last"] > self.sent:
                    self.poll_due = True
            await self._send(texts)

    async def _send_stored(self) -> None:
        self.poll_due = False
        stored = await self.in_time(db(self._read))
        await self.admit()
        self.sent += len(stored)
        self.poll_due |= len(stored) == _EVENTS_A_READ
        await self._send(stored)

    def _read(self) -> list[str]:
        run = permissions.get_run(self.signed_in_user(), self.run_id)
        return events.read_encoded(run.pk, self.sent, _EVENTS_A_READ) if run.last_seq > self.sent else []

    async def _send(self, texts: list[str]) -> None:
        start = size = 0
        for end, text in enumerate(texts, 1):
            size += len(text)
            if end == len(texts) or size + len(texts[end]) > _FRAME_CHARS:
                await self.send(f'{{"events":[{",".join(texts[start:end])}]}}')
                start, size = end, 0
