"""Which shared libraries on the workstation belong to a program that is built for a phone."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.elffile import ELFFile

_LONGEST_NAME = 255
HEXAGON = "EM_QDSP6"
NDK_RUNTIMES = ("libc++_shared.so", "libomp.so")
"""The NDK links programs against these, but no phone has them."""


@dataclass
class Binary:
    path: Path
    machine: str
    needed: list[str]
    run_path: list[Path]

    @cached_property
    def mentions(self) -> set[str]:
        """The names of libraries that end a string in it."""
        with self.path.open("rb") as stream:
            section = ELFFile(stream).get_section_by_name(".rodata")
            strings = bytes(section.data()).split(b".so\0")[:-1] if section else []
        stems = (re.split(rb"[^\w.+-]", text[-_LONGEST_NAME:])[-1] for text in strings)
        return {f"{stem.decode()}.so" for stem in stems}


def read_binary(path: Path) -> Binary | None:
    """None unless it is a sound ELF file."""
    try:
        with path.open("rb") as stream:
            elf: Any = ELFFile(stream)
            tags = [tag for segment in elf.iter_segments("PT_DYNAMIC") for tag in segment.iter_tags()]
            needed = [tag.needed for tag in tags if tag.entry.d_tag == "DT_NEEDED"]
            search = ":".join(getattr(tag, "runpath", "") or getattr(tag, "rpath", "") for tag in tags)
    except (OSError, ELFError, ConstructError, ValueError, AssertionError):
        return None
    folders = [
        Path(entry.replace("${ORIGIN}", "$ORIGIN").replace("$ORIGIN", str(path.resolve().parent)))
        for entry in search.split(":")
    ]
    return Binary(path, elf["e_machine"], needed, [each for each in folders if each.is_absolute()])


class Libraries:
    """`found` has the files by the names that the linker asks for, and `absent` the names left to the phone.
    The `offered` files come before any others of their names."""

    def __init__(self, program: Binary, offered: dict[str, Path]) -> None:
        self.found: dict[str, Binary] = {}
        self.absent: set[str] = set()
        self._program = program
        self._offered = offered
        self.home = program.path.resolve().parent
        self._add_needs_of(program)
        while plug_in := next(self._plug_ins(), None):
            self._add(plug_in.path.name, plug_in)

    def _add(self, name: str, library: Binary) -> None:
        self.found[name] = library
        if library.machine == self._program.machine:
            self._add_needs_of(library)

    def _add_needs_of(self, binary: Binary) -> None:
        folders = [self.home, *binary.run_path, *self._program.run_path, self.home.parent / "lib"]
        for name in binary.needed:
            if name in self.found or name in self.absent or os.path.basename(name) != name:
                continue
            paths = [self._offered[name]] if name in self._offered else [each / name for each in folders]
            libraries = filter(None, map(read_binary, filter(Path.is_file, paths)))
            if library := next((each for each in libraries if each.machine == binary.machine), None):
                self._add(name, library)
            else:
                self.absent.add(name)

    def _plug_ins(self) -> Iterator[Binary]:
        """What the program may dlopen: a library that it names in a string, or one that is named after a
        library that it has, as libggml-vulkan.so is after libggml.so."""
        if not self._program.needed:
            return
        binaries = [self._program, *self.found.values()]
        taken = {binary.path.resolve() for binary in binaries}
        families = tuple(name.partition(".so")[0] + joint for name in self.found for joint in "-_")
        folders = {self.home, *(self.found[name].path.parent for name in self.found.keys() - self._offered)}
        for path in sorted(path for folder in folders for path in folder.glob("*.so")):
            is_wanted = path.name.startswith(families) or any(path.name in each.mentions for each in binaries)
            if is_wanted and path.name not in self.found and path.resolve() not in taken and path.is_file():
                library = read_binary(path)
                if library and library.machine in (self._program.machine, HEXAGON):
                    yield library
