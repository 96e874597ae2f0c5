"""As run.py, with each framework's own tracing sent over OTLP. A job also has `service`, the name that it reports."""

import time
from dataclasses import dataclass

import run
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

_FIELDS = ("name", "context", "parent", "attributes", "events", "kind", "status", "start_time", "end_time")
ended, sender, provider = InMemorySpanExporter(), OTLPSpanExporter(timeout=120), TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(ended))
trace.set_tracer_provider(provider)
run_untraced = run.run


@dataclass
class Job(run.Job):
    service: str = ""


def run_traced(job):
    if job.framework == "pydantic-ai":
        from pydantic_ai import Agent

        Agent.instrument_all()
    if job.framework == "litellm":
        import litellm

        litellm.callbacks = litellm.callbacks or ["otel"]
    answers = run_untraced(job)
    deadline = time.monotonic() + 60
    # LiteLLM writes its spans from a thread of its own, after the call has returned.
    while job.framework == "litellm" and "stop" not in _finish_reasons() and time.monotonic() < deadline:
        time.sleep(0.05)
    sender.export([_under(job.service, span) for span in ended.get_finished_spans()])
    ended.clear()
    return answers


def _finish_reasons():
    return str([span.attributes.get("gen_ai.response.finish_reasons") for span in ended.get_finished_spans()])


def _under(service, span):
    """A process has one resource, and this one plays many agents."""
    fields = {name: getattr(span, name) for name in (*_FIELDS, "instrumentation_scope")}
    return ReadableSpan(resource=Resource({"service.name": service}), **fields)


run.Job, run.run = Job, run_traced
run.main()
