"""Where the tensors lie in a GGUF or safetensors file. Caches store them under hashes, so content decides."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from memtraffic.attribution.copies import Copies, file_name
from memtraffic.attribution.lines import Map
from memtraffic.attribution.profile import Tensor
from memtraffic.attribution.ranges import Ranges
from memtraffic.result import Count

_LONGEST_HEADER = 100_000_000  # safetensors' own limit
_SUFFIXES = (".gguf", ".safetensors")


class _Entry(msgspec.Struct):
    """The metadata has no offsets."""

    data_offsets: tuple[Count, Count] = (0, 0)


def _safetensors(header: bytes) -> Iterator[tuple[int, Tensor]]:
    for name, entry in msgspec.json.decode(header, type=dict[str, _Entry | None]).items():
        start, end = entry.data_offsets if entry else (0, 0)
        if start < end:
            yield 8 + len(header) + start, Tensor(name, end - start)


def _tensors_in(path: Path) -> list[tuple[int, Tensor]]:
    with path.open("rb") as file:
        start = file.read(9)
        if start.startswith(b"GGUF"):
            from memtraffic.attribution import gguf_header

            return list(gguf_header.tensors(start + file.read(_LONGEST_HEADER - len(start))))
        length = int.from_bytes(start[:8], "little")
        if start[8:] == b"{" and 0 < length <= _LONGEST_HEADER:
            return list(_safetensors(start[8:] + file.read(length - 1)))
    if path.suffix.lower() in _SUFFIXES:
        raise ValueError("it does not begin as such a file does")
    return []


class ModelFiles:
    def __init__(self, copies: Copies) -> None:
        self._copies = copies
        self._mapped: dict[tuple[str, int], Ranges[Tensor]] = {}
        self._read: dict[Path, Ranges[Tensor]] = {}
        self.faults: dict[str, str] = {}
        """Why a mapped file's tensors are not known, under its path."""

    def _open(self, mapping: Map) -> Ranges[Tensor]:
        fitting = (
            path for path in self._copies.trusted(mapping) if mapping.file_size in (None, path.stat().st_size)
        )
        if not (path := next(fitting, None)):
            fault = "here is not the file that was mapped" if self._copies.likely(mapping) else "is not here"
            self.faults[mapping.path] = (
                f"{file_name(mapping)} {fault}: if it has tensors, give it with --symfs"
            )
            return Ranges()
        if path not in self._read:
            self._read[path] = Ranges()
            try:
                found = _tensors_in(path)
                if max((offset + tensor.size for offset, tensor in found), default=0) > path.stat().st_size:
                    raise ValueError("a tensor reaches past the end of the file")
                for offset, tensor in found:
                    self._read[path].put(offset, offset + tensor.size, tensor)
            except (
                OSError,
                ValueError,
                LookupError,
                OverflowError,
                RecursionError,
                msgspec.MsgspecError,
            ) as error:
                self.faults[mapping.path] = f"cannot read the tensors of {path}: {error}"
        return self._read[path]

    def of(self, mapping: Map) -> Ranges[Tensor]:
        """By offset in the file."""
        key = mapping.path, mapping.t
        if key not in self._mapped:
            self._mapped[key] = self._open(mapping)
        return self._mapped[key]
