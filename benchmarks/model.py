"""The scripted model server, as a process. A paced answer's first word is the time at which it began."""

import asyncio
import dataclasses
import time

from tests.support.model_server import ModelServer


class ClockedServer(ModelServer):
    def _by_default(self, entries):
        reply = super()._by_default(entries)
        return dataclasses.replace(reply, text=f"{time.monotonic()} {reply.text}") if reply.delay else reply


server = ClockedServer(tokens=50, record=False)
asyncio.run(server.serve(lambda: print(server.url, flush=True)))
