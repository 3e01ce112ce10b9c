"""One ELF file: its layout, symbols and code."""

import io
import lzma
import struct
from bisect import bisect_right
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from elftools.elf.elffile import ELFFile

from memtraffic.attribution.damage import DAMAGE
from memtraffic.attribution.unwind_tables import UnwindTable

_NO_TYPE, _OBJECT, _FUNCTION, _INDIRECT_FUNCTION = 0, 1, 2, 10
_EXECUTABLE = 1
_CODE_SECTION = 4


class Symbol(NamedTuple):
    start: int
    size: int
    name: str
    is_sized: bool = True
    """Hand-written functions often are not, and `size` then reaches to the end of the section."""


def _symbols_of(elf: Any) -> list[Symbol]:  # noqa: ANN401
    """Unpacked here, since pyelftools takes seconds over a large library's table."""
    found = []
    thumb_bit = elf["e_machine"] == "EM_ARM"
    code_ends = {
        number: section["sh_addr"] + section["sh_size"]
        for number, section in enumerate(elf.iter_sections())
        if section["sh_flags"] & _CODE_SECTION
    }
    for table in (*elf.iter_sections("SHT_SYMTAB"), *elf.iter_sections("SHT_DYNSYM")):
        names = table.stringtable.data()
        if elf.elfclass == 64:
            entries = list(struct.iter_unpack("<IBxHQQ", table.data()))
        else:
            entries = [(n, i, s, v, z) for n, v, z, i, s in struct.iter_unpack("<IIIBxH", table.data())]
        for name_at, info, section, value, size in entries:
            kind = info & 15
            is_sized = bool(section and size) and kind in (_OBJECT, _FUNCTION, _INDIRECT_FUNCTION)
            # A local label with no type is a place within a function.
            is_entry = kind in (_FUNCTION, _INDIRECT_FUNCTION) or (kind == _NO_TYPE and info >> 4)
            if is_sized or (is_entry and section in code_ends):
                name = names[name_at : names.index(0, name_at)].decode(errors="replace").partition("@")[0]
                start = value & ~1 if thumb_bit and kind != _OBJECT else value
                found.append(Symbol(start, size if is_sized else code_ends[section] - start, name, is_sized))
    # Android's and Fedora's libraries keep their local symbols in a compressed file within the file.
    if packed := elf.get_section_by_name(".gnu_debugdata"):
        found += _symbols_of(ELFFile(io.BytesIO(lzma.decompress(packed.data()))))
    return found


class Elf:
    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as stream:
            elf: Any = ELFFile(stream)
            self._segments = [segment.header for segment in elf.iter_segments("PT_LOAD")]
            holders = list(elf.iter_sections("SHT_NOTE")) or list(elf.iter_segments("PT_NOTE"))
            notes = [note for holder in holders for note in holder.iter_notes()]
            self.build_id: str = next((n["n_desc"] for n in notes if n["n_type"] == "NT_GNU_BUILD_ID"), "")
            source_lines = elf.get_section_by_name(".debug_line")
            self.line_bytes: int = 0 if source_lines is None else source_lines.data_size
            code = elf.get_section_by_name(".text")
            self.has_code = code is None or code["sh_type"] != "SHT_NOBITS"

    def bias(self, address: int, offset: int, size: int) -> int | None:
        """What the loader added to the file's addresses, from its executable mapping."""
        for segment in self._segments:
            if not segment.p_flags & _EXECUTABLE:
                continue
            if self.has_code:
                if segment.p_offset < offset + size and offset < segment.p_offset + segment.p_filesz:
                    return int(address - offset + segment.p_offset - segment.p_vaddr)
                continue
            # A file of debug information has lost its offsets. They equalled its addresses modulo the
            # alignment, which is at least a page. That places a mapping only if it holds the whole segment.
            slack = (segment.p_vaddr - offset) % max(segment.p_align, 1)
            if slack + segment.p_memsz <= size and self._is_largest_within(segment, size):
                return int(address + slack - segment.p_vaddr)
        return None

    def _is_largest_within(self, segment: Any, size: int) -> bool:  # noqa: ANN401
        rivals = (one for one in self._segments if one.p_flags & _EXECUTABLE and one is not segment)
        return not any(segment.p_memsz <= one.p_memsz <= size for one in rivals)

    def covers(self, address: int) -> bool:
        return any(0 <= address - segment.p_vaddr < segment.p_memsz for segment in self._segments)

    def code(self, address: int, size: int) -> bytes:
        """Empty unless the file has that address."""
        for segment in self._segments if self.has_code else ():
            if segment.p_offset + address - segment.p_vaddr >= 0 and (
                segment.p_vaddr - size < address < segment.p_vaddr + segment.p_filesz
            ):
                with self.path.open("rb") as stream:
                    stream.seek(segment.p_offset + address - segment.p_vaddr)
                    return stream.read(size)
        return b""

    @cached_property
    def _symbols(self) -> list[Symbol]:
        try:
            with self.path.open("rb") as stream:
                symbols = _symbols_of(ELFFile(stream))
        except (*DAMAGE, lzma.LZMAError):
            return []
        # Of several names for one address the last is found, and the shortest is usually the public one.
        symbols.sort(key=lambda symbol: (symbol.start, symbol.is_sized, -len(symbol.name), symbol.name))
        kept, covered_to = [], 0
        for symbol in symbols:
            if symbol.is_sized or symbol.start >= covered_to:
                kept.append(symbol)
            covered_to = max(covered_to, symbol.start + symbol.size * symbol.is_sized)
        return kept

    @cached_property
    def unwind_table(self) -> UnwindTable:
        return UnwindTable(self.path)

    def symbol_at(self, address: int) -> Symbol | None:
        index = bisect_right(self._symbols, address, key=lambda symbol: symbol.start)
        symbol = self._symbols[index - 1] if index else None
        if not symbol or address >= symbol.start + symbol.size:
            return None
        # In a stripped file the next function may have no symbol, but it has an entry in the unwind table.
        return (
            symbol if symbol.is_sized or not self.unwind_table.starts_within(symbol.start, address) else None
        )


def open_elf(path: Path) -> Elf | None:
    try:
        return Elf(path) if path.is_file() else None
    except DAMAGE:
        return None
