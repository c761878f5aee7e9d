"""Agent Framework's and Monty's OpenTelemetry traces, if the environment names a collector."""

import os

from codeact_app.errors import SetupError


def is_wanted() -> bool:
    return any(map(os.environ.get, ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")))


def start() -> None:
    from agent_framework import observability  # Slow to import, and only a worker needs it.
    from opentelemetry import metrics

    # Until a provider is set, OpenTelemetry keeps every meter that is asked for, and each Agent asks.
    metrics.set_meter_provider(metrics.NoOpMeterProvider())
    if not is_wanted():
        # It is on by default, and would build every span's attributes for nobody.
        observability.disable_instrumentation()
        return
    try:
        from opentelemetry import trace
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        raise SetupError(
            "OTEL_EXPORTER_OTLP_ENDPOINT needs the `tracing` extra. Install it from the project's folder: "
            'pip install ".[tracing]"'
        ) from None
    from pydantic_monty import instrument_telemetry

    os.environ.setdefault("OTEL_SERVICE_NAME", "codeact")
    provider = TracerProvider(resource=Resource.create())
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    instrument_telemetry(tracer=provider.get_tracer("monty"))
