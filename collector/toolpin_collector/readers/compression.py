"""A file's content in chunks, whether it is plain, gzip or zstd."""

import gzip
import zlib
from collections.abc import Iterator
from io import BufferedReader

from toolpin_collector.readers.documents import CHUNK_BYTES, Interrupted

_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_ZSTD_STEP = 256  # bytes, which inflate to 8 MiB at most


def is_compressed(head: bytes) -> bool:
    return head.startswith((_GZIP, _ZSTD))


def read_chunks(file: BufferedReader) -> Iterator[bytes]:
    """Raises `Interrupted` at a fault, after all that comes before it."""
    head = file.peek(4)
    if head.startswith(_GZIP):
        return _gunzip(file)
    return _unzstd(file) if head.startswith(_ZSTD) else iter(lambda: file.read(CHUNK_BYTES), b"")


def _gunzip(file: BufferedReader) -> Iterator[bytes]:
    try:
        with gzip.open(file) as content:
            yield from iter(lambda: content.read1(CHUNK_BYTES), b"")
    except EOFError:
        raise Interrupted("the gzip file is cut off here") from None
    except (gzip.BadGzipFile, zlib.error):
        raise Interrupted("the gzip file is damaged at or before this line") from None


def _unzstd(file: BufferedReader) -> Iterator[bytes]:
    import zstandard

    frame = None
    # zstandard's own reader ends quietly on a file that is cut off. Small steps bound what one step can inflate to.
    while data := (frame and frame.eof and frame.unused_data) or file.read(_ZSTD_STEP):
        if frame is None or frame.eof:
            frame = zstandard.ZstdDecompressor().decompressobj()
        try:
            inflated = frame.decompress(data)
        except zstandard.ZstdError:
            raise Interrupted("the zstd file is damaged at or before this line") from None
        yield from (inflated[at : at + CHUNK_BYTES] for at in range(0, len(inflated), CHUNK_BYTES))
    if frame and not frame.eof:
        raise Interrupted("the zstd file is cut off here")
