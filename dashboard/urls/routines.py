from django.urls import path

from dashboard.views.routines import changes, pages

urlpatterns = [
    path("routines/", pages.routine_list, name="routines"),
    path("routines/<name>/", pages.routine_page, name="routine"),
    path("routines/<name>/change/", changes.change, name="routine-change"),
    path("routines/<name>/state/", changes.change_state, name="routine-state"),
    path("runs/<run_id>/save/<execution_id>/", changes.save_as_routine, name="routine-save"),
    path("runs/<run_id>/fix/", changes.ask_to_fix, name="run-fix"),
]
