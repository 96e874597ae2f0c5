"""Which agent a span belongs to. Only its resource decides, so that the spans of a trace stay together."""

from toolpin_collector.readers.options import ReadOptions
from toolpin_collector.readers.otlp.attributes import text
from toolpin_collector.readers.otlp.decoding import Span
from toolpin_collector.records import NAMED_BY_DEFAULT, NAMED_BY_LOG

COPILOT_SERVICE = "github-copilot"
_CLIENTS = ("claude-code", COPILOT_SERVICE)


def name_agent(span: Span, options: ReadOptions) -> tuple[str, int]:
    resource = span.resource
    address = text(resource, "vcs.repository.url.full") or ""
    owned = address.replace(":", "/").rstrip("/").removesuffix(".git").split("/")[-2:]
    repository = text(resource, "vcs.repository.name") or owned[-1]
    fields = {rule.field: [value] for rule in options.naming if (value := text(resource, rule.field))}
    service = (text(resource, "service.name") or "").strip()
    logged = (repository if service in _CLIENTS else None) or service
    agent, naming = options.name_agent(
        text(resource, "toolpin.agent"),
        None if logged.startswith("unknown_service") else logged,
        {"repository": [name for name in (repository, "/".join(owned)) if name], **fields},
    )
    # A client's own name says less than the repository in its transcript, so that copy names the request.
    return agent, NAMED_BY_DEFAULT if naming == NAMED_BY_LOG and agent in _CLIENTS else naming
