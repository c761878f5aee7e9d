"""A scripted loopback server that streams as OpenAI's two APIs and Anthropic's do. It is no model.

In a test:

    with ModelServer() as server:            # serves from a thread of its own
        server.script(Reply(status=429), Reply("Hello", scripts=["print(1)"]))
        ...                                  # server.endpoint(kind), server.requests, server.refusals

As a process, which prints its URL once it listens (add /v1, or /api/projects/NAME for Foundry):

    python -m tests.support.model_server [--port 0] [--tokens 50] [--rate 30]

With nothing scripted it keeps no state: it proposes each fenced Python block of the latest prompt and, once
they have results, answers with those results or, given `tokens`, with that many words. A prompt can set both
for itself: `[tokens=200]`, `[rate=30]`. Like a real service, it refuses a call that has no output.
"""

import argparse
import asyncio
import contextlib
import json
import re
import threading
from collections import deque
from dataclasses import dataclass

from tests.support.model_anthropic import messages_frames
from tests.support.model_wire import Reply, chat_frames, history, history_fault, responses_frames

__all__ = ["ModelServer", "Reply", "Request"]

_ROUTE = re.compile(r"(?:(?:/api/projects/[^/]+)?/openai)?/v1/(responses|chat/completions|messages)(?:\?.*)?")
_FRAMES = {"responses": responses_frames, "chat/completions": chat_frames, "messages": messages_frames}


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def history(self):
        return history(self.body, in_blocks="/v1/messages" in self.path)

    def texts(self, kind):
        return [text for found, _, text in self.history if found == kind]


class ModelServer:
    def __init__(self, *, port=0, api_key=None, tokens=None, rate=None, record=True, tls=None):
        self.port, self.api_key, self.tokens, self.rate, self.record = port, api_key, tokens, rate, record
        self.tls = tls
        self.requests = []
        self.refusals = []  # Faults found in histories.
        self._scripted = deque()

    def script(self, *replies):
        """Queues replies for the next requests."""
        self._scripted.extend(replies)

    @property
    def url(self):
        return f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}"

    def endpoint(self, kind="openai"):
        return self.url + {"foundry": "/api/projects/test", "azure-openai": "", "anthropic": ""}.get(
            kind, "/v1"
        )

    def fault_in(self, request):
        """Why the request is refused, or None."""
        return history_fault(request.history)

    def refusal(self, fault):
        return Reply(fault, status=400)

    def error_body(self, reply):
        return {"error": {"message": reply.text, "code": reply.code, "param": reply.param}}

    def frames(self, reply, request):
        """Yields (is a token, frame)."""
        if reply.events is not None:
            return ((False, f"data: {json.dumps(event)}\n\n") for event in reply.events)
        frames = _FRAMES[_ROUTE.fullmatch(request.path)[1]]
        return frames(reply, request.body.get("model"), int(request.headers["content-length"]) // 4)

    def __enter__(self):
        ready = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=[self.serve(ready.set)], daemon=True)
        self._thread.start()
        assert ready.wait(30), "The model server did not start."
        return self

    def __exit__(self, *exception):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join(10)

    async def serve(self, on_ready):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(
            self._converse, "127.0.0.1", self.port, backlog=1024, ssl=self.tls
        )
        self.port = server.sockets[0].getsockname()[1]
        on_ready()
        await self._stop.wait()
        server.close()

    async def _converse(self, reader, writer):
        gone = contextlib.suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError)
        with gone, contextlib.closing(writer):
            while True:
                start, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                headers = {
                    name.lower(): value.strip() for name, _, value in (x.partition(":") for x in lines)
                }
                body = await reader.readexactly(int(headers.get("content-length", 0)))
                request = Request(start.split()[1], headers, json.loads(body or "{}"))
                if self.record:
                    self.requests.append(request)
                reply = self._choose(request)
                if reply.hang_up:
                    return
                if reply.status == 200:
                    await _stream(reply, self.frames(reply, request), reader, writer)
                else:
                    error = json.dumps(self.error_body(reply)).encode()
                    framing = {"content-type": "application/json", "content-length": len(error)}
                    writer.write(_head(reply, framing) + error)

    def _choose(self, request):
        if not _ROUTE.fullmatch(request.path):
            return Reply("No such route.", status=404)
        sent = request.headers.get("x-api-key", request.headers.get("authorization", "")).removeprefix(
            "Bearer "
        )
        if self.api_key and sent != self.api_key:
            return Reply(f"Incorrect API key provided: {sent}", status=401, code="invalid_api_key")
        if fault := self.fault_in(request):
            self.refusals.append(fault)
            return self.refusal(fault)
        return self._scripted.popleft() if self._scripted else self._by_default(request.history)

    def _by_default(self, entries):
        latest = max((place for place, entry in enumerate(entries) if entry[0] == "user"), default=0)
        prompt = entries[latest][2] if entries else ""
        outputs = [text for kind, _, text in entries[latest:] if kind == "output"]
        if not outputs and (blocks := re.findall(r"(?s)```python\n(.*?)\n```", prompt)):
            return Reply(scripts=blocks)
        asked = dict(re.findall(r"\[(tokens|rate)=(\d+)\]", prompt))
        tokens, rate = int(asked.get("tokens", self.tokens or 0)), float(asked.get("rate", self.rate or 0))
        text = " ".join(f"w{n}" for n in range(tokens)) if tokens else " ".join(["Done.", *outputs])
        return Reply(text, delay=1 / rate if rate else 0)


def _head(reply, framing):
    lines = "".join(f"{name}: {value}\r\n" for name, value in {**framing, **reply.headers}.items())
    return f"HTTP/1.1 {reply.status} Scripted\r\n{lines}\r\n".encode()


async def _stream(reply, frames, reader, writer):
    loop = asyncio.get_running_loop()
    pending = [_head(reply, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})]
    began, sent = loop.time(), 0

    async def flush():
        writer.write(b"".join(pending))
        pending.clear()
        await writer.drain()

    for is_token, frame in frames:
        if sent == reply.hang_after:
            await flush()
            await reader.read()  # Until the client gives up.
            raise ConnectionResetError
        if sent == reply.drop_after:
            if reply.clean_drop:
                break
            await flush()
            raise ConnectionResetError
        sent += is_token
        if is_token and reply.delay:
            await flush()
            await asyncio.sleep(began + sent * reply.delay - loop.time())  # Lateness does not add up.
        pending.append(b"%x\r\n%s\r\n" % (len(frame), frame.encode()))
    pending.append(b"0\r\n\r\n")
    await flush()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--tokens", type=int, help="words in each final answer")
    parser.add_argument("--rate", type=float, help="tokens a second; no delay if absent")
    model_server = ModelServer(**vars(parser.parse_args()), record=False)
    with contextlib.suppress(KeyboardInterrupt):
        asyncio.run(model_server.serve(lambda: print(model_server.url, flush=True)))
