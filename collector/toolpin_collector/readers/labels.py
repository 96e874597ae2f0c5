"""A sender's own marks on a session."""

from collections.abc import Mapping
from typing import get_args

from toolpin_collector.batch import Batch
from toolpin_collector.readers.format import Unreadable
from toolpin_collector.records import LABELS, MAX_LABEL_LENGTH, Arm, Record, content_id

_ARMS = get_args(Arm)


def label_text(key: str, value: object) -> str | None:
    """None for an empty label. A fraction is refused, because release 1.10 would arrive as 1.1."""
    if value is None:
        return None
    if not isinstance(value, str) and type(value) is not int:
        raise Unreadable(f"the label `{key}` is not text")
    text = str(value).strip()
    if key == "task" and len(text) > MAX_LABEL_LENGTH:
        # Evaluation suites name tasks by long test ids. The hash keeps apart those that begin alike.
        ending = f"...{content_id(text)}"
        text = text[: MAX_LABEL_LENGTH - len(ending)] + ending
    if len(text) > MAX_LABEL_LENGTH:
        raise Unreadable(f"the label `{key}` is over the limit of {MAX_LABEL_LENGTH} characters")
    if key == "arm" and text and (text := text.lower()) not in _ARMS:
        raise Unreadable("the label `arm` is neither control nor treatment")
    return text or None


def read_labels(labels: Mapping[str, object], where: str, batch: Batch) -> dict[str, str]:
    """The sound labels. A malformed one is reported, and any other key is ignored."""
    sound = {}
    for key in LABELS:
        try:
            if text := label_text(key, labels.get(key)):
                sound[key] = text
        except Unreadable as error:
            batch.reject_part(where, str(error))
    return sound


def set_labels(record: Record, labels: Mapping[str, str]) -> None:
    for key, text in labels.items():
        setattr(record, key, text)
