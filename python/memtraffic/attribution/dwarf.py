"""Source lines and inlined calls, from a file's DWARF. Only the units that are asked about are read."""

import posixpath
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

_SCOPES = ("DW_TAG_inlined_subroutine", "DW_TAG_lexical_block", "DW_TAG_namespace")


def _value(entry: Entry, name: str, default: Entry = None) -> Entry:
    attribute = entry.attributes.get(f"DW_AT_{name}")
    return attribute.value if attribute else default


def _text(value: bytes) -> str:
    return value.decode(errors="replace")


def _extents(entry: Entry) -> Iterator[tuple[int, int]]:
    low, high, listed = (
        _value(entry, "low_pc"),
        entry.attributes.get("DW_AT_high_pc"),
        _value(entry, "ranges"),
    )
    if listed is not None:
        base = _value(entry.cu.get_top_DIE(), "low_pc", 0)
        for item in entry.dwarfinfo.range_lists().get_range_list_at_offset(listed, entry.cu):
            if isinstance(item, BaseAddressEntry):
                base = item.base_address
            else:
                start = 0 if item.is_absolute else base
                yield start + item.begin_offset, start + item.end_offset
    elif low and high:  # the linker moves code that it dropped to 0
        yield low, high.value if high.form.startswith("DW_FORM_addr") else low + high.value


def _function_name(entry: Entry) -> str:
    """The mangled name if there is one, since that has the namespace and class."""
    plain = b""
    for _ in range(8):
        if mangled := _value(entry, "linkage_name"):
            return _text(mangled)
        plain = plain or _value(entry, "name", b"")
        link = next(
            (key for key in ("DW_AT_abstract_origin", "DW_AT_specification") if key in entry.attributes), None
        )
        if not link:
            break
        entry = entry.get_DIE_from_attribute(link)
    return _text(plain)


class _Unit:
    def __init__(self, unit: Entry) -> None:
        self._top = unit.get_top_DIE()
        self._program = unit.dwarfinfo.line_program_for_CU(unit)
        self._lines: Ranges[tuple[int, int]] = Ranges()
        self._calls: Ranges[tuple[Entry, ...]] = Ranges()
        states = (
            [entry.state for entry in self._program.get_entries() if entry.state] if self._program else []
        )
        for state, following in pairwise(states):
            if not state.end_sequence:
                self._lines.put(state.address, following.address, (state.file, state.line))
        self._unread: Ranges[Entry] = Ranges()
        self._find_calls(self._top, ())

    def _find_calls(self, scope: Entry, outer: tuple[Entry, ...]) -> None:
        for entry in scope.iter_children():
            calls = outer
            if entry.tag == "DW_TAG_inlined_subroutine":
                calls = (entry, *outer)
                for start, end in _extents(entry):
                    self._calls.put(start, end, calls)
            if entry.tag == "DW_TAG_subprogram":
                for start, end in _extents(entry):
                    self._unread.put(start, end, entry)
            elif entry.tag in _SCOPES:
                self._find_calls(entry, calls)

    def _file(self, index: int) -> str:
        first = 0 if self._program["version"] >= 5 else 1
        files, folders = self._program["file_entry"], self._program["include_directory"]
        if not first <= index < first + len(files):
            return ""
        file = files[index - first]
        folder = folders[file.dir_index - first] if file.dir_index >= first else b""
        return _text(posixpath.join(_value(self._top, "comp_dir", b""), folder, file.name))

    def frames(self, address: int, outermost: Frame) -> tuple[Frame, ...]:
        if not (position := self._lines.at(address)):
            return (outermost,)
        if (function := self._unread.at(address)) is not None:
            for start, end in _extents(function):
                self._unread.put(start, end, None)
            self._find_calls(function, ())
        file, line = position
        frames = []
        for call in self._calls.at(address) or ():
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
    def _unit_offsets(self) -> Ranges[int]:
        offsets: Ranges[int] = Ranges()
        index = self._dwarf.get_aranges()
        for entry in index.entries if index else ():
            offsets.put(entry.begin_addr, entry.begin_addr + entry.length, entry.info_offset)
        # Clang writes no index.
        indexed = {entry.info_offset for entry in index.entries} if index else set()
        for unit in self._dwarf.iter_CUs():
            for start, end in () if unit.cu_offset in indexed else _extents(unit.get_top_DIE()):
                offsets.put(start, end, unit.cu_offset)
        return offsets

    def frames(self, address: int, outermost: Frame) -> tuple[Frame, ...]:
        """`outermost` with its line, after the calls that were inlined into it."""
        offset = self._unit_offsets.at(address)
        if offset is None:
            return (outermost,)
        if offset not in self._read:
            self._read[offset] = _Unit(self._dwarf.get_CU_at(offset))
        return self._read[offset].frames(address, outermost)
