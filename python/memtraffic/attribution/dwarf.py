"""Source lines and inlined calls, from a file's DWARF. Only the parts that are asked about are read."""

import posixpath
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from elftools.dwarf.ranges import BaseAddressEntry
from elftools.elf.elffile import ELFFile

from memtraffic.attribution.profile import Frame
from memtraffic.attribution.ranges import Ranges

Entry = Any
"""pyelftools' objects have no types."""

_LINKS = ("DW_AT_abstract_origin", "DW_AT_specification")
_LONGEST_CHAIN = 8
_DROPPED = 0
"""The address that a linker gives to code that it left out."""


def _value(entry: Entry, name: str, default: Entry = None) -> Entry:
    attribute = entry.attributes.get(f"DW_AT_{name}")
    return attribute.value if attribute else default


def _text(value: bytes) -> str:
    return value.decode(errors="replace")


def _listed_extents(entry: Entry, offset: int) -> Iterator[tuple[int, int]]:
    base = _value(entry.cu.get_top_DIE(), "low_pc", 0)
    for item in entry.dwarfinfo.range_lists().get_range_list_at_offset(offset, entry.cu):
        if isinstance(item, BaseAddressEntry):
            base = item.base_address
        else:
            start = 0 if item.is_absolute else base
            yield start + item.begin_offset, start + item.end_offset


def _extents(entry: Entry) -> Iterator[tuple[int, int]]:
    low, high = _value(entry, "low_pc"), entry.attributes.get("DW_AT_high_pc")
    if (offset := _value(entry, "ranges")) is not None:
        yield from (extent for extent in _listed_extents(entry, offset) if extent[0] != _DROPPED)
    elif high and low not in (None, _DROPPED):
        yield low, high.value if high.form.startswith("DW_FORM_addr") else low + high.value


def _sequences(program: Entry) -> Iterator[list[Entry]]:
    """The rows of a table of lines, for each unbroken piece of code."""
    rows = []
    for row in (entry.state for entry in program.get_entries() if entry.state):
        rows.append(row)
        if row.end_sequence:
            yield rows
            rows = []


def _declarations(entry: Entry) -> Iterator[Entry]:
    """The entry, and those that it leaves its details to."""
    for _ in range(_LONGEST_CHAIN):
        yield entry
        if not (link := next((key for key in _LINKS if key in entry.attributes), None)):
            return
        entry = entry.get_DIE_from_attribute(link)


def _function_name(entry: Entry) -> str:
    """The mangled name if there is one, since that has the namespace and class."""
    names = (_value(one, key) for key in ("linkage_name", "name") for one in _declarations(entry))
    return _text(next(filter(None, names), b""))


def _functions(scope: Entry) -> Iterator[Entry]:
    for entry in scope.iter_children():
        if entry.tag == "DW_TAG_subprogram":
            yield entry
        elif entry.tag == "DW_TAG_namespace":
            yield from _functions(entry)


def _find_calls(scope: Entry, outer: tuple[Entry, ...], found: Ranges[tuple[Entry, ...]]) -> None:
    """Each address gets the inlined calls that it lies in, innermost first."""
    for entry in scope.iter_children():
        if entry.tag == "DW_TAG_inlined_subroutine":
            for start, end in _extents(entry):
                found.put(start, end, (entry, *outer))
            _find_calls(entry, (entry, *outer), found)
        elif entry.tag == "DW_TAG_lexical_block":
            _find_calls(entry, outer, found)


class _Unit:
    def __init__(self, unit: Entry) -> None:
        self._top = unit.get_top_DIE()
        self._program = unit.dwarfinfo.line_program_for_CU(unit)
        self._unseen = _functions(self._top)
        self._functions: Ranges[Entry] = Ranges()
        self._calls: dict[int, Ranges[tuple[Entry, ...]]] = {}

    @cached_property
    def _rows(self) -> list[tuple[int, int, int, int]]:
        """The start, end, file and line of each piece of code."""
        return sorted(
            (row.address, following.address, row.file, row.line)
            for rows in _sequences(self._program)
            if rows[0].address != _DROPPED
            for row, following in pairwise(rows)
            if row.address < following.address
        )

    def _position_at(self, address: int) -> tuple[int, int] | None:
        index = bisect_right(self._rows, address, key=lambda row: row[0]) - 1
        return self._rows[index][2:] if index >= 0 and address < self._rows[index][1] else None

    def _function_at(self, address: int) -> Entry | None:
        while self._functions.at(address) is None and (function := next(self._unseen, None)) is not None:
            for start, end in _extents(function):
                self._functions.put(start, end, function)
        return self._functions.at(address)

    def _calls_at(self, address: int) -> tuple[Entry, ...]:
        if (function := self._function_at(address)) is None:
            return ()
        if function.offset not in self._calls:
            self._calls[function.offset] = Ranges()
            _find_calls(function, (), self._calls[function.offset])
        return self._calls[function.offset].at(address) or ()

    def _file(self, index: int) -> str:
        first = 0 if self._program["version"] >= 5 else 1
        files, folders = self._program["file_entry"], self._program["include_directory"]
        if not first <= index < first + len(files):
            return ""
        file = files[index - first]
        folder = folders[file.dir_index - first] if file.dir_index >= first else b""
        return _text(posixpath.join(_value(self._top, "comp_dir", b""), folder, file.name))

    def frames(self, address: int, outermost: Frame) -> tuple[Frame, ...]:
        if not self._program or not (position := self._position_at(address)):
            return (outermost,)
        file, line = position
        frames = []
        for call in self._calls_at(address):
            frames.append(Frame(_function_name(call), outermost.module, self._file(file), line, inlined=True))
            file, line = _value(call, "call_file", -1), _value(call, "call_line", 0)
        return (*frames, outermost._replace(file=self._file(file), line=line))


class SourceLines:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._read: dict[int, _Unit] = {}

    @cached_property
    def _dwarf(self) -> Entry:
        with self._path.open("rb") as stream:
            elf: Entry = ELFFile(stream)
            return elf.get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)

    @cached_property
    def _indexed(self) -> Ranges[int]:
        offsets: Ranges[int] = Ranges()
        index = self._dwarf.get_aranges()
        for entry in index.entries if index else ():
            if entry.begin_addr != _DROPPED:
                offsets.put(entry.begin_addr, entry.begin_addr + entry.length, entry.info_offset)
        return offsets

    @cached_property
    def _unindexed(self) -> Ranges[int]:
        """Clang writes no index."""
        offsets: Ranges[int] = Ranges()
        indexed = {offset for _, _, offset in self._indexed.within(0, 2**64)}
        for unit in self._dwarf.iter_CUs():
            for start, end in () if unit.cu_offset in indexed else _extents(unit.get_top_DIE()):
                offsets.put(start, end, unit.cu_offset)
        return offsets

    def frames(self, address: int, outermost: Frame) -> tuple[Frame, ...]:
        """`outermost` with its line, after the calls that were inlined into it."""
        offset = self._indexed.at(address)
        if offset is None and (offset := self._unindexed.at(address)) is None:
            return (outermost,)
        if offset not in self._read:
            self._read[offset] = _Unit(self._dwarf.get_CU_at(offset))
        return self._read[offset].frames(address, outermost)
