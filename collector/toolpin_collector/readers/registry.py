"""Every format that files are tried against. To add one, write its module and list its `FORMAT` here."""

from toolpin_collector.readers import batch_results, exchange, litellm, otlp
from toolpin_collector.readers.clients import claude_code, codex, copilot
from toolpin_collector.readers.format import Format, Json

FORMATS: tuple[Format, ...] = (
    batch_results.FORMAT,
    exchange.FORMAT,
    claude_code.FORMAT,
    copilot.FORMAT,
    codex.FORMAT,
    otlp.FORMAT,
    litellm.FORMAT,
)


def recognise(document: Json) -> Format | None:
    return next((candidate for candidate in FORMATS if candidate.recognises(document)), None)


def recognise_binary(head: bytes) -> Format | None:
    return next((each for each in FORMATS if each.recognises_binary and each.recognises_binary(head)), None)
