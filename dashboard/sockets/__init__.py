"""The websockets: a run's events, and the inbox's count."""

from channels.routing import URLRouter
from channels.sessions import CookieMiddleware
from django.urls import path, re_path

from dashboard.sockets.inbox import InboxWatcher
from dashboard.sockets.runs import RunWatcher
from dashboard.sockets.watcher import NoSuchSocket

routes = [
    path("ws/runs/<str:run_id>/", RunWatcher.as_asgi()),
    path("ws/inbox/", InboxWatcher.as_asgi()),
]

application = CookieMiddleware(URLRouter([*routes, re_path("", NoSuchSocket.as_asgi())]))
