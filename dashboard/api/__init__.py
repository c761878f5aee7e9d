"""The REST API. docs/api.md is its manual."""

from dashboard.api.handler import ApiHandler

application = ApiHandler()
