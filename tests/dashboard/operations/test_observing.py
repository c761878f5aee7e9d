import logging

import httpx2
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from codeact_app.runtime.context import current_run
from dashboard.operations.logs import Formatter
from tests.support.desk import fenced
from tests.support.recorder import recorder
from tests.support.site import Site


def test_a_run_shows_in_the_metrics_and_reaches_the_collector(tmp_path):
    with (
        recorder() as collector,
        Site(tmp_path, OTEL_EXPORTER_OTLP_ENDPOINT=collector.url, CODEACT_METRICS_TOKEN="scrape") as site,
    ):
        server = site.serve()
        operator = site.person("operator")
        run = operator.ask("example", fenced("6 * 7"))
        operator.decide(operator.next_approval(run))
        operator.ended(run)
        metrics = httpx2.get(
            f"{site.url}/metrics", headers={"Authorization": "Bearer scrape"}, trust_env=False
        )
        assert server.stop() == 0
    assert 'codeact_runs{status="completed"} 1.0' in metrics.text
    assert 'codeact_approvals{status="approved"} 1.0' in metrics.text
    scopes = {
        spans.scope.name
        for request in collector.requests
        for resource in ExportTraceServiceRequest.FromString(request.body).resource_spans
        for spans in resource.scope_spans
    }
    assert {"agent_framework", "monty"} <= scopes


def line(message):
    return Formatter("%(levelname)s%(run)s %(message)s").format(logging.makeLogRecord({"msg": message}))


def test_a_log_line_names_its_run_and_cannot_be_forged():
    token = current_run.set("abc")
    try:
        assert line("one\nERROR two").endswith(" run=abc one\n  ERROR two")
    finally:
        current_run.reset(token)


@pytest.mark.parametrize(
    "message",
    [
        "Forbidden: /accounts/set-password/1/hunter2/",
        "GET /accounts/login/?next=/accounts/first-admin/hunter2/",
        "Cannot reach redis://:hunter2@127.0.0.1/0",
        "POST https://example.com/hook?api-version=1&sig=hunter2 failed",
        "{'Authorization': 'Bearer hunter2'}",
        f"No such token: codeact_{'hunter2':x<43}",
    ],
)
def test_credentials_are_kept_out_of_the_log(message):
    assert "hunter2" not in line(message)
    assert "[hidden]" in line(message)


def test_a_tools_exception_is_logged_without_its_text():
    password = "hunter2"
    try:
        raise ConnectionError(password)
    except ConnectionError as error:
        fields = {"name": "codeact_app.monty", "exc_info": (type(error), error, error.__traceback__)}
    logged = Formatter().format(logging.makeLogRecord(fields))
    assert ("ConnectionError" in logged, password in logged) == (True, False)
