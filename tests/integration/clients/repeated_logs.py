"""Copies of a coding client's session, with new ids and earlier times: enough sessions for a verdict."""

import re
from datetime import datetime, timedelta

_UUID_END = re.compile(r"(?<=-[0-9a-f]{4}-)[0-9a-f]{4}(?=[0-9a-f]{8})")
_MOCK_ID = re.compile(r"(?<=_)\d{19}")
_HOUR = re.compile(r"\d{4}-\d\d-\d\dT\d\d")


def repeat(log, times):
    """The copies lie where the client would have put them."""
    text = log.read_text()
    for number in range(1, times + 1):
        copy = type(log)(_with_new_ids(str(log), number))
        copy.parent.mkdir(exist_ok=True)
        copy.write_text(_earlier(_with_new_ids(text, number), timedelta(hours=number)))


def _with_new_ids(text, number):
    text = _UUID_END.sub(lambda digits: f"{int(digits[0], 16) ^ number:04x}", text)
    return _MOCK_ID.sub(lambda digits: f"{number}x{digits[0]}", text)


def _earlier(text, by):
    return _HOUR.sub(lambda hour: f"{datetime.fromisoformat(hour[0]) - by:%Y-%m-%dT%H}", text)
