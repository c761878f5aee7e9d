"""Loaded into a server, this sends API requests that carry `X-Handler: django` through Django's own loop."""

from django.core.handlers.asgi import ASGIHandler

from dashboard import api
from dashboard.api.handler import ApiHandler


class DjangoHandler(ASGIHandler):
    """What would replace ours: the API's URLs, still without the pages' middleware."""

    load_middleware = ApiHandler.load_middleware

    async def get_response_async(self, request):
        request.urlconf = "dashboard.api.urls"
        return await super().get_response_async(request)


ours, djangos = api.application, DjangoHandler()


async def either(scope, receive, send):
    await (djangos if (b"x-handler", b"django") in scope["headers"] else ours)(scope, receive, send)


api.application = either
