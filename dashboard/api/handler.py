import asyncio
from typing import Any

from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.exception import convert_exception_to_response

from dashboard.api.answers import answer


class ApiHandler(ASGIHandler):
    """Serves the API without Django's middleware, and without starting a thread for each request.

    The API has no cookies, so it needs no session or CSRF check. Its views reach the database only
    through `runtime.database`, so there is no connection for Django's request signals to close.
    """

    def load_middleware(self, is_async: bool = True) -> None:
        self._view_middleware: list[Any] = []
        self._template_response_middleware: list[Any] = []
        self._exception_middleware: list[Any] = []
        self._middleware_chain = convert_exception_to_response(self._get_response_async)  # type: ignore[attr-defined]

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            body = await self.read_body(receive)
        except RequestAborted:
            return
        with body:
            request: Any
            request, response = self.create_request(scope, body)
            if request is not None:
                request.urlconf = "dashboard.api.urls"
                try:
                    response = await self.get_response_async(request)
                finally:
                    request.close()
        assert response is not None
        if response.status_code == 405:  # Ninja answers this one itself, in plain text.
            allowed = response["Allow"]
            response = answer({"detail": f"This endpoint takes only {allowed}."}, 405)
            response["Allow"] = allowed
        response.headers.setdefault("X-Content-Type-Options", "nosniff")
        response.headers.setdefault("Cache-Control", "no-store")
        if response.streaming:
            await self.stream(response, receive, send)
        else:
            response["Content-Length"] = len(response.content)  # type: ignore[attr-defined]
            await self.send_response(response, send)

    async def stream(self, response: Any, receive: Any, send: Any) -> None:
        """Stop reading the file when the client goes away."""
        tasks = [asyncio.ensure_future(self.send_response(response, send)), asyncio.ensure_future(receive())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        finally:
            for task in tasks:
                task.cancel()
