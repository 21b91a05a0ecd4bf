"""The records of an mcap file (mcap.dev/spec), as far as they are whole.

The mcap library gives up a cut-off chunk entirely, keeps an object for every chunk of a long file, and is not on the
robots where the launch file must list a bag's topics.
"""

from __future__ import annotations

import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from ...errors import InputError
from .bag_file import DamageError, zstd

MAGIC = b"\x89MCAP0\r\n"
FOOTER, SCHEMA, CHANNEL, MESSAGE, CHUNK, MESSAGE_INDEX, CHUNK_INDEX, STATISTICS, DATA_END = *range(2, 9), 11, 15
PREFIX = struct.Struct("<BQ")  # of every record: its kind, and its length after this
_PIECE = 2**14  # of a cut-off chunk, unpacked at a time


class Fields:
    """Reads a record's fields in turn."""

    def __init__(self, record: memoryview) -> None:
        self.rest = record

    def numbers(self, layout: str) -> tuple[int, ...]:
        try:
            values = struct.unpack_from(f"<{layout}", self.rest)
        except struct.error:
            raise DamageError("a record ends too early") from None
        self.rest = self.rest[struct.calcsize(f"<{layout}") :]
        return values

    def sized(self) -> memoryview:
        (length,) = self.numbers("I")
        field, self.rest = self.rest[:length], self.rest[length:]
        return field

    def text(self) -> str:
        return str(self.sized(), "utf-8", "replace")


def records(file: BinaryIO, start: int, end: int | None = None) -> Iterator[tuple[int, int, Fields]]:
    """The offset, kind and fields of those that start in a range of bytes. Those of a chunk have the chunk's offset."""
    size = os.fstat(file.fileno()).st_size
    while start != end:
        file.seek(start)
        kind, length = PREFIX.unpack(file.read(PREFIX.size)) if start + PREFIX.size <= size else (0, 0)
        if not kind:  # A file system may fill what it never wrote with zeros.
            raise DamageError(f"its records end at byte {start}")
        body = memoryview(file.read(min(length, size - file.tell())))
        whole = len(body) == length
        if kind == CHUNK:
            yield from ((start, *inner) for inner in _chunk_records(Fields(body), whole))
        elif whole:
            yield start, kind, Fields(body)
        if not whole:
            raise DamageError(f"it ends within the record at byte {start}")
        if kind == FOOTER:
            return
        start += PREFIX.size + length


def _chunk_records(chunk: Fields, whole: bool) -> Iterator[tuple[int, Fields]]:
    *_, size, checksum = chunk.numbers("QQQI")
    compression, (length,) = chunk.text(), chunk.numbers("Q")
    data = _unpacked(chunk.rest[:length] if whole else chunk.rest, compression, whole)
    if whole and (len(data) != size or (checksum and checksum != zlib.crc32(data))):
        raise DamageError("a chunk does not match its size or its checksum")
    at = 0
    while at + PREFIX.size <= len(data):
        kind, length = PREFIX.unpack_from(data, at)
        body, at = data[at + PREFIX.size : at + PREFIX.size + length], at + PREFIX.size + length
        if not kind or len(body) < length:
            raise DamageError("a chunk ends within a record")
        yield kind, Fields(body)


def _unpacked(data: memoryview, compression: str, whole: bool) -> memoryview:
    """As much as can be had: the caller checks the size."""
    if not compression:
        return data
    if compression == "zstd":
        library, error = zstd(), zstd().ZstdError
        stream = library.ZstdDecompressor()
    elif compression == "lz4":
        import lz4.frame

        library, error = lz4.frame, RuntimeError
        stream = library.LZ4FrameDecompressor()
    else:
        raise InputError(f"its chunks are compressed with {compression!r}; only zstd and lz4 are known")
    pieces = []
    with suppress(error, EOFError):
        if whole:
            return memoryview(library.decompress(data))
        for at in range(0, len(data), _PIECE):
            pieces.append(stream.decompress(data[at : at + _PIECE]))
    return memoryview(b"".join(pieces))
