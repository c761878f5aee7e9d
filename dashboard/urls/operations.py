from django.urls import path

from dashboard.views import operations

urlpatterns = [
    path("readyz", operations.readyz),
    path("metrics", operations.metrics),
]
