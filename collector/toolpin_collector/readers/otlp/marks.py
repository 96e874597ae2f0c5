"""What senders say about their own sessions: labels, and evaluation results."""

from toolpin_collector.batch import Batch
from toolpin_collector.readers.format import Json, Unreadable
from toolpin_collector.readers.labels import read_labels, set_labels
from toolpin_collector.readers.options import EvaluationRule, ReadOptions
from toolpin_collector.readers.otlp.attributes import number, session_of, text
from toolpin_collector.readers.otlp.decoding import Span
from toolpin_collector.readers.otlp.naming import name_agent
from toolpin_collector.readers.outcomes import as_outcome
from toolpin_collector.records import LABELS, Record

# Some SDKs pass a user's own attributes on only under a prefix of theirs.
_PREFIXES = ("traceloop.association.properties.", "ai.telemetry.metadata.", "")
_OWN = {f"{prefix}toolpin.{label}": label for prefix in _PREFIXES for label in LABELS}
_STANDARD = {"deployment.environment": "environment", "deployment.environment.name": "environment"}
_KEYS = _STANDARD | _OWN  # the last one present wins


def has_labels(span: Span) -> bool:
    return not _OWN.keys().isdisjoint(span.attributes)


def add_labels(span: Span, record: Record, where: str, batch: Batch) -> None:
    # A coding client reports its own version as the service's.
    labels = {"release": span.resource.get("service.version")} if record.host == "api" else {}
    for attributes in (span.resource, span.attributes):
        if not _KEYS.keys().isdisjoint(attributes):
            labels |= {label: attributes[key] for key, label in _KEYS.items() if key in attributes}
    set_labels(record, read_labels(labels, where, batch))


def read_evaluation(event: Span, options: ReadOptions) -> Record | None:
    """None unless this is the evaluation that counts, and it ran."""
    rule, attributes = options.evaluation, event.attributes
    if rule is None or text(attributes, "gen_ai.evaluation.name") != rule.name or "error.type" in attributes:
        return None
    agent, naming = name_agent(event, options)
    record = Record(id="", agent=agent, naming=naming, source="otel-evaluation", start=event.start)
    # One tie only: an evaluator may score many sessions within a trace of its own.
    if session := session_of(attributes):
        record.session = session
    elif response := text(attributes, "gen_ai.response.id"):
        record.previous = response
    elif event.trace:
        record.trace, record.parent_span = event.trace, event.parent
    else:
        raise Unreadable("the evaluation has no session, gen_ai.response.id or parent span")
    return as_outcome(record, _passes(attributes, rule))


def _passes(attributes: Json, rule: EvaluationRule) -> bool:
    if rule.min_score is not None and (score := number(attributes, "gen_ai.evaluation.score.value")) is not None:
        return score >= rule.min_score
    if rule.passes and (label := text(attributes, "gen_ai.evaluation.score.label")):
        return label.lower() in map(str.lower, rule.passes)
    needed = "label" if rule.passes else "value"
    raise Unreadable(f"the evaluation has no gen_ai.evaluation.score.{needed}, which the setting `evaluation` judges")
