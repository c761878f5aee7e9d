from django.urls import path

from dashboard.views import approvals, inbox, plans, receipts, runs

urlpatterns = [
    path("", runs.home, name="home"),
    path("runs/<run_id>/", runs.run_page, name="run"),
    path("runs/<run_id>/changes/", runs.run_changes, name="run-changes"),
    path("runs/<run_id>/output/<execution_id>/", runs.output, name="run-output"),
    path("runs/<run_id>/follow-up/", runs.follow_up, name="run-follow-up"),
    path("runs/<run_id>/cancel/", runs.cancel, name="run-cancel"),
    path("runs/<run_id>/again/", runs.run_again, name="run-again"),
    path("runs/<run_id>/retry/", runs.retry, name="run-retry"),
    path("runs/<run_id>/withdraw-grant/", runs.withdraw_grant, name="run-withdraw-grant"),
    path("runs/<run_id>/receipt/", receipts.receipt_page, name="receipt"),
    path("runs/<run_id>/receipt.json", receipts.receipt_json, name="receipt-json"),
    path("inbox/", inbox.inbox, name="inbox"),
    path("approvals/<approval_id>/", approvals.approval_page, name="approval"),
    path("approvals/<approval_id>/decide/", approvals.decide, name="approval-decide"),
    path("approvals/<approval_id>/check/", approvals.check, name="approval-check"),
    path("approvals/<approval_id>/plan/", plans.plan, name="approval-plan"),
    path("approvals/<approval_id>/preview/", approvals.preview, name="approval-preview"),
]
