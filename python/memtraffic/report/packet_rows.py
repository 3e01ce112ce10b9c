"""Many protobuf messages that differ only in a few numbers, encoded a column at a time.

A long trace has millions of packets, and serializing each would take most of a report's time. So protobuf
encodes one, and its copies are filled in. A varint is padded to its column's width, which protobuf allows.
"""

import struct
from collections.abc import Callable, Sequence
from typing import NamedTuple

_MORE_FOLLOWS = bytes(byte | 0x80 for byte in range(256))
_LAST_BYTE = bytes(byte & 0x7F for byte in range(256))


class Field(NamedTuple):
    """A number in the message. `planes[k]` holds byte k of its encoding in every copy."""

    owner: object
    name: str
    planes: Sequence[bytes]
    probes: tuple[float, float]  # two values of that width whose encodings differ in the first byte alone


def varint(owner: object, name: str, values: Sequence[int]) -> Field:
    """A uint64."""
    width = max(1, -(-max(values).bit_length() // 7))
    packed = struct.pack(f"<{len(values)}Q", *values)
    as_one = int.from_bytes(packed, "little")
    # One shift of the whole column brings the next seven bits of every value to its first byte.
    planes = [(as_one >> 7 * k).to_bytes(len(packed), "little")[::8] for k in range(min(width, 9))]
    if width == 10:
        planes.append(bytes(top >> 7 for top in packed[7::8]))
    planes = [*(plane.translate(_MORE_FOLLOWS) for plane in planes[:-1]), planes[-1].translate(_LAST_BYTE)]
    least = 1 << 7 * (width - 1)
    return Field(owner, name, planes, (least, least ^ 2))


def double(owner: object, name: str, values: Sequence[float]) -> Field:
    packed = struct.pack(f"<{len(values)}d", *values)
    return Field(owner, name, [packed[k::8] for k in range(8)], (1.0, 1.0 + 2**-52))


def copies(serialize: Callable[[], bytes], fields: Sequence[Field]) -> bytes:
    """The message once for each row of the fields, which must all be as long. Each copy has one size."""
    for field in fields:
        setattr(field.owner, field.name, field.probes[0])
    pattern = serialize()
    rows = bytearray(pattern * len(fields[0].planes[0]))
    for field in fields:
        setattr(field.owner, field.name, field.probes[1])
        (offset,) = (i for i, pair in enumerate(zip(pattern, serialize(), strict=True)) if pair[0] != pair[1])
        setattr(field.owner, field.name, field.probes[0])
        for k, plane in enumerate(field.planes):
            rows[offset + k :: len(pattern)] = plane
    return bytes(rows)
