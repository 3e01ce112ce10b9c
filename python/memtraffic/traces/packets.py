"""A Perfetto trace's packets, one at a time, so that the file is never in memory whole."""

import io
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from google.protobuf.message import DecodeError
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import TracePacket

from memtraffic.errors import MemtrafficError

PACKET_TAG = b"\n"  # field 1 of Trace, with a length
MAX_PACKET_BYTES = 256 * 2**20  # the limit of Perfetto's own service
_LONGEST_VARINT = 10


def _length(stream: BinaryIO) -> int:
    length = 0
    for place in range(_LONGEST_VARINT):
        byte = stream.read(1)
        if not byte:
            raise EOFError
        length |= (byte[0] & 0x7F) << 7 * place
        if byte[0] < 0x80:
            break
    if length > MAX_PACKET_BYTES:
        raise DecodeError(f"a packet is longer than {MAX_PACKET_BYTES:,} bytes")
    return length


def _unpacked(compressed: bytes) -> BinaryIO:
    inflater = zlib.decompressobj()
    plain = inflater.decompress(compressed, MAX_PACKET_BYTES)
    if not inflater.eof:
        raise DecodeError(f"a compressed packet is cut, or holds over {MAX_PACKET_BYTES:,} bytes")
    return io.BytesIO(plain)


def _plain_packets(stream: BinaryIO) -> Iterator[TracePacket]:
    while tag := stream.read(1):
        if tag != PACKET_TAG:
            raise DecodeError("what follows a packet is not another")
        length = _length(stream)
        body = stream.read(length)
        if len(body) < length:
            raise EOFError
        yield TracePacket.FromString(body)


def packets(stream: BinaryIO, name: str) -> Iterator[TracePacket]:
    """Raises EOFError after the last whole packet of a file that was cut short."""
    try:
        for packet in _plain_packets(stream):
            kind = packet.WhichOneof("data")
            if kind == "zstd_compressed_packets":
                raise MemtrafficError(f"{name} is compressed with zstd; trace with deflate, or with none")
            if kind == "compressed_packets":
                yield from _plain_packets(_unpacked(packet.compressed_packets))
            else:
                yield packet
    except (DecodeError, zlib.error) as error:
        raise MemtrafficError(
            f"{name} is a damaged Perfetto trace ({error}). Copy it with 'adb pull': a terminal or "
            "PowerShell's > changes its bytes"
        ) from error
