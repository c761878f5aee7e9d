from django.urls import include, path

from dashboard.views import api_docs

urlpatterns = [
    path("api/v1/docs", api_docs.page, name="api-docs"),
    path("api/v1/openapi.json", api_docs.document, name="api-document"),
    path("", include("dashboard.urls.runs")),
    path("", include("dashboard.urls.routines")),
    path("", include("dashboard.urls.history")),
    path("", include("dashboard.urls.team")),
    path("", include("dashboard.urls.operations")),
]
