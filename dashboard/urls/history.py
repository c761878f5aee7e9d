from django.urls import path, re_path

from dashboard.views import artifacts, effects, history, overview

urlpatterns = [
    path("runs/", history.run_list, name="runs"),
    path("runs/<run_id>/files.zip", artifacts.run_zip, name="run-zip"),
    re_path(r"^runs/(?P<run_id>[^/]+)/export\.(?P<format>json|md)$", history.export, name="run-export"),
    path("effects/", effects.effect_list, name="effects"),
    path("effects/export.csv", effects.export, name="effects-export"),
    path("overview/", overview.overview, name="overview"),
    path("artifacts/<artifact_id>/", artifacts.artifact_page, name="artifact"),
    path("artifacts/<artifact_id>/download/", artifacts.download, name="artifact-download"),
    path("artifacts/<artifact_id>/image/", artifacts.image, name="artifact-image"),
    path("artifacts/<artifact_id>/pages/<int:number>/", artifacts.page_image, name="artifact-page-image"),
    path("artifacts/<artifact_id>/restore/", artifacts.restore, name="artifact-restore"),
]
