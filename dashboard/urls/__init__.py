from django.urls import include, path

urlpatterns = [
    path("", include("dashboard.urls.runs")),
    path("", include("dashboard.urls.history")),
    path("", include("dashboard.urls.team")),
    path("", include("dashboard.urls.operations")),
]
