"""Counting an export's items before it is decoded: an empty span is two bytes on the wire, and hundreds in memory."""

from collections.abc import Iterator

from toolpin_collector.readers.weight import ALWAYS_LIGHT_BYTES, is_heavy

_VARINT, _LENGTH_DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
# An export's resources are its field 1. A resource's scopes, and a scope's spans or log records, are field 2.
_PATH = (1, 2, 2)
_FIELDS_AN_ITEM = 7  # with a resource and a scope to itself, each described and with a schema
# The tags of a key or an array's item and of a value, and the length of an empty message.
_PROTOBUF_CONTAINERS = b"\x0a\x12\x00"
_JSON_TIME = b'UnixNano"'


def has_more_items(export: bytes, limit: int) -> bool:
    """Also true for a protobuf export with far more resources, scopes or other fields than that many items need."""
    items = 0
    for fields, (is_item, _, _) in enumerate(_fields(export, 0, len(export), 0)):
        if (items := items + is_item) > limit or fields > _FIELDS_AN_ITEM * limit:
            return True
    return False


def has_heavy_item(export: bytes) -> bool:
    """Also true for a protobuf export with a resource or a scope that is too heavy."""
    view = memoryview(export)
    return any(is_heavy(view[start:end], _PROTOBUF_CONTAINERS) for _, start, end in _fields(export, 0, len(export), 0))


def has_heavy_json_item(export: bytes) -> bool:
    """Every span and log record has a time, so what lies between two times is little more than one of them."""
    view, start = memoryview(export), 0
    while len(export) - start > ALWAYS_LIGHT_BYTES:
        # The last time within a stretch too short to be heavy, or failing that the next one.
        end = export.rfind(_JSON_TIME, start + 1, start + ALWAYS_LIGHT_BYTES)
        end = export.find(_JSON_TIME, start + 1) if end < 0 else end
        end = len(export) if end < 0 else end
        if is_heavy(view[start:end]):
            return True
        start = end
    return False


def _fields(export: bytes, at: int, end: int, depth: int) -> Iterator[tuple[bool, int, int]]:
    """For each field down to the items, whether it is one, and where any content lies that is not walked.

    What is malformed is left for the decoder to name.
    """
    while at < end:
        tag, at = _varint(export, at)
        number, wire_type = tag >> 3, tag & 7
        if not number or wire_type not in (_VARINT, _LENGTH_DELIMITED, *_FIXED_SIZES):
            return
        value, start = (0, at + _FIXED_SIZES[wire_type]) if wire_type in _FIXED_SIZES else _varint(export, at)
        at = start + value if wire_type == _LENGTH_DELIMITED else start
        on_path, innermost = wire_type == _LENGTH_DELIMITED and number == _PATH[depth], depth == len(_PATH) - 1
        is_walked = on_path and not innermost
        yield on_path and innermost, start, start if is_walked else at
        if is_walked:
            yield from _fields(export, start, min(at, end), depth + 1)


def _varint(export: bytes, at: int) -> tuple[int, int]:
    value = 0
    for size, byte in enumerate(export[at : at + 10]):
        value |= (byte & 0x7F) << 7 * size
        if byte < 0x80:
            return value, at + size + 1
    return 0, len(export)
