"""A file's unwind table, which stripping leaves: where its functions lie, and how each finds its caller."""

import io
import struct
from bisect import bisect_right
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from elftools.dwarf.callframe import CallFrameInfo
from elftools.dwarf.structs import DWARFStructs
from elftools.elf.elffile import ELFFile

from memtraffic.attribution.damage import DAMAGE

Entry = Any
"""pyelftools' objects have no types."""

# What every linker writes: version 1, a relative pointer, a count, and pairs of 32-bit offsets (LSB, 10.6.2).
_USUAL_INDEX = bytes([1, 0x1B, 0x03, 0x3B])


class Rule(NamedTuple):
    """The caller's stack pointer is `register` + `offset`. Registers have their DWARF numbers."""

    register: int
    offset: int
    saved: dict[int, int | None]
    """Where each register that was changed is kept, from that stack pointer; None if nowhere simple."""


def _rule(row: Entry) -> Rule | None:
    if row["cfa"].expr is not None or row["cfa"].reg is None:
        return None
    changed = {r: how for r, how in row.items() if isinstance(r, int) and how.type != "SAME_VALUE"}
    saved = {r: how.arg if how.type == "OFFSET" else None for r, how in changed.items()}
    return Rule(row["cfa"].reg, row["cfa"].offset, saved)


def _arm_starts(section: Entry) -> list[int]:
    """Each entry begins with a signed 31-bit distance to its function."""
    pairs = enumerate(struct.iter_unpack("<II", section.data()))
    return [section["sh_addr"] + 8 * n + (word ^ 1 << 30) - (1 << 30) & ~1 for n, (word, _) in pairs]


class UnwindTable:
    """Empty if the file has none. pyelftools takes minutes over a large one, so entries are read singly."""

    def __init__(self, path: Path) -> None:
        self._starts: list[int] = []
        self._offsets: list[int] = []
        self._entry = cache(self._read_entry)
        self.rule_at = cache(self._rule_at)
        try:
            with path.open("rb") as stream:
                self._read_index(ELFFile(stream))
        except DAMAGE:
            self._starts, self._offsets = [], []

    def _read_index(self, elf: Entry) -> None:
        if arm_index := elf.get_section_by_name(".ARM.exidx"):
            self._starts = _arm_starts(arm_index) if arm_index["sh_type"] != "SHT_NOBITS" else []
            return
        index, frames = (elf.get_section_by_name(name) for name in (".eh_frame_hdr", ".eh_frame"))
        if not frames or frames["sh_type"] == "SHT_NOBITS":
            return
        structs = DWARFStructs(little_endian=True, dwarf_format=32, address_size=elf.elfclass // 8)
        self._frames: Entry = CallFrameInfo(
            io.BytesIO(frames.data()), frames["sh_size"], frames["sh_addr"], structs, for_eh_frame=True
        )
        if index and (packed := index.data()).startswith(_USUAL_INDEX):
            base, (count,) = index["sh_addr"], struct.unpack_from("<I", packed, 8)
            pairs = struct.iter_unpack("<ii", packed[12 : 12 + 8 * count])
            found = [(base + start, base + entry - frames["sh_addr"]) for start, entry in pairs]
        else:  # GCC gives a static program no index
            entries: list[Entry] = [one for one in self._frames.get_entries() if getattr(one, "cie", None)]
            found = sorted((one["initial_location"], one.offset) for one in entries)
        self._starts, self._offsets = [start for start, _ in found], [offset for _, offset in found]

    def _read_entry(self, index: int) -> Entry | None:
        try:
            entry = self._frames._parse_entry_at(self._offsets[index])
        except DAMAGE:
            return None
        return entry if getattr(entry, "cie", None) else None

    def function_at(self, address: int) -> int | None:
        """Where it starts. Hand-written code often has no entry, and all between two counts as one."""
        if (index := bisect_right(self._starts, address) - 1) < 0:
            return None
        if not self._offsets:
            return self._starts[index]
        if not (entry := self._entry(index)):
            return None
        end: int = self._starts[index] + entry["address_range"]
        return self._starts[index] if address < end else end

    def _rule_at(self, address: int) -> Rule | None:
        index = bisect_right(self._starts, address) - 1
        entry = self._entry(index) if index >= 0 and self._offsets else None
        if not entry or address >= self._starts[index] + entry["address_range"]:
            return None
        try:
            return _rule([row for row in entry.get_decoded().table if row["pc"] <= address][-1])
        except DAMAGE:
            return None

    def starts_within(self, after: int, last: int) -> bool:
        return bisect_right(self._starts, last) > bisect_right(self._starts, after)
