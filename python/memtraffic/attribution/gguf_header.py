"""Where a GGUF file's tensors lie.

The gguf package's reader makes objects of a whole vocabulary, and follows a damaged length for ever. So only
its tables are used.
"""

import math
import struct
from collections.abc import Iterator

from gguf.constants import GGML_QUANT_SIZES, GGUF_DEFAULT_ALIGNMENT, GGMLQuantizationType, GGUFValueType

from memtraffic.attribution.profile import Tensor

_VERSIONS = (2, 3)
_MOST_DIMENSIONS = 4
_BYTES_OF_SCALAR = dict(enumerate((1, 1, 2, 2, 4, 4, 4, 1))) | dict.fromkeys((10, 11, 12), 8)


class _Cursor:
    def __init__(self, data: bytes) -> None:
        self._data, self.at = data, 0

    def skip(self, size: int) -> None:
        self.at += size
        if self.at > len(self._data):
            raise ValueError(f"its header is damaged, or longer than {len(self._data):,} bytes")

    def take(self, size: int) -> bytes:
        self.skip(size)
        return self._data[self.at - size : self.at]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def string(self) -> bytes:
        return self.take(self.number(8))

    def skip_values(self, kind: int, count: int) -> None:
        if kind not in (GGUFValueType.STRING, GGUFValueType.ARRAY):
            self.skip(count * _BYTES_OF_SCALAR[kind])
            return
        for _ in range(count):
            if kind == GGUFValueType.STRING:
                self.string()
            else:
                self.skip_values(self.number(4), self.number(8))


def _tensor(cursor: _Cursor) -> tuple[int, Tensor]:
    name, dimensions = cursor.string().decode(errors="backslashreplace"), cursor.number(4)
    if dimensions > _MOST_DIMENSIONS:
        raise ValueError(f"a tensor has {dimensions:,} dimensions")
    elements = math.prod(cursor.number(8) for _ in range(dimensions))
    elements_in_a_block, block_bytes = GGML_QUANT_SIZES[GGMLQuantizationType(cursor.number(4))]
    return cursor.number(8), Tensor(name, elements * block_bytes // elements_in_a_block)


def tensors(header: bytes) -> Iterator[tuple[int, Tensor]]:
    """Each with its offset in the file. `header` is the file's start, and may go on into the data."""
    cursor, alignment = _Cursor(header), GGUF_DEFAULT_ALIGNMENT
    version, tensor_count, key_count = struct.unpack("<4xIQQ", cursor.take(24))
    if version not in _VERSIONS:
        raise ValueError(f"it is in version {version} of GGUF")
    for _ in range(key_count):
        key, kind = cursor.string(), cursor.number(4)
        if (key, kind) == (b"general.alignment", GGUFValueType.UINT32):
            alignment = cursor.number(4) or alignment
        else:
            cursor.skip_values(kind, 1)
    found = [_tensor(cursor) for _ in range(tensor_count)]
    data_offset = cursor.at + -cursor.at % alignment
    return ((data_offset + offset, tensor) for offset, tensor in found)
