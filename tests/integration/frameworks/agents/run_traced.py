"""As run.py, with each framework's own tracing sent over OTLP. TRACING names what to switch on."""

import os

import run
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(timeout=120)))
trace.set_tracer_provider(provider)

if os.environ["TRACING"] == "pydantic-ai":
    from pydantic_ai import Agent

    Agent.instrument_all()
elif os.environ["TRACING"] == "litellm":
    import litellm

    litellm.callbacks = ["otel"]

run.main(after_each=lambda: provider.force_flush(120_000))
