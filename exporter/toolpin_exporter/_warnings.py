"""The exporter's problems are warnings, once for each kind."""

import logging

log = logging.getLogger("toolpin_exporter")

_given: set[str] = set()


def warn_once(text: str) -> None:
    if text not in _given:
        _given.add(text)
        log.warning("toolpin: %s", text)
