"""The lines of samples and objects, as docs/recording-format.md describes them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, get_args

import msgspec

from memtraffic.errors import MemtrafficError
from memtraffic.files import lines_of
from memtraffic.result import Count

Hex = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]*$")]
_NOT_FILES = ("//anon", "/dev/zero", "/anon_hugepage")


class SampledEvent(msgspec.Struct):
    name: str
    cpus: list[int]
    period: Annotated[int, msgspec.Meta(ge=1)]
    unit: str
    bytes_per_count: Count | None = None


class Sampler(msgspec.Struct, tag="sampler"):
    events: Annotated[list[SampledEvent], msgspec.Meta(min_length=1)]
    registers: str | None
    kernel: bool
    objects: bool


class ModelFunction(msgspec.Struct, tag="function"):
    name: str
    callers: str
    file: str
    module: str
    read_bytes: Count
    write_bytes: Count
    at: Count | None = None


class Event(msgspec.Struct, gc=False):
    t: Count
    pid: int


class Sample(Event, tag="stack"):
    cpu: int
    ips: tuple[Count, ...]
    regs: tuple[Count, ...] = ()
    address: Count = 0
    kernel: bool = False
    exact: bool = False
    frame: tuple[Count, Count, Count] | None = None
    words: tuple[Count, ...] = ()


class Map(Event, tag="map"):
    address: Count
    size: Count
    offset: Count
    path: str
    executable: bool
    build_id: Hex = ""
    elf_offset: Count = 0
    file_size: Count | None = None
    elsewhere: bool = False

    @property
    def is_file(self) -> bool:
        return self.path.startswith("/") and not self.path.startswith(_NOT_FILES)


class Pushed(msgspec.Struct, tag="pushed"):
    path: str
    size: Count
    mtime_ns: int
    origin: str = msgspec.field(name="from")


class Text(Event, tag="text"):
    address: Count
    bytes: Hex


class Fork(Event, tag="fork"):
    parent: int


class Exec(Event, tag="exec"):
    pass


class Lost(Event, tag="lost"):
    what: Literal["samples", "records", "throttled"]
    count: Count | None


class Agent(Event, tag="agent"):
    runtime: str


class Alloc(Event, tag="alloc"):
    address: Count
    size: Count
    weight: Count
    ips: tuple[Count, ...]


class Free(Event, tag="free"):
    address: Count


class Mmap(Event, tag="mmap"):
    address: Count
    size: Count
    ips: tuple[Count, ...]
    weight: Count | None = None


class Munmap(Event, tag="munmap"):
    address: Count
    size: Count


class NamedRange(Event, tag="range"):
    address: Count
    size: Count
    name: str


class Breakpoint(Event, tag="breakpoint"):
    address: Count
    detour: Count
    size: Count


class Name(Event, tag="name"):
    id: int
    name: str
    file: str
    line: int


class Object(Event, tag="object"):
    id: int
    address: Count
    size: Count
    weight: Count
    frames: tuple[int, ...]
    class_id: int = msgspec.field(name="class")


class Move(Event, tag="move"):
    id: int
    address: Count
    since: Count


class ObjectFree(Event, tag="object_free"):
    id: int


class Code(Event, tag="code"):
    address: Count
    size: Count
    name: str
    bytes: Hex
    positions: tuple[Count, ...]


class CodeFree(Event, tag="code_free"):
    address: Count


class Pause(Event, tag="gc"):
    t0: Count


class AgentNote(Event, tag="agent_note"):
    text: str


_Line = (
    Sampler | ModelFunction | Sample | Map | Text | Fork | Exec | Lost | Agent | Alloc | Free | Mmap | Munmap
)
_ManagedLine = Name | Object | Move | ObjectFree | Code | CodeFree | Pause | AgentNote
_OtherLine = Pushed | NamedRange | Breakpoint
_TYPES = {kind.__struct_config__.tag: kind for kind in get_args(_Line | _ManagedLine | _OtherLine)}


@dataclass
class Lines:
    sampler: Sampler | None = None
    functions: list[ModelFunction] = field(default_factory=list)
    pushed: list[Pushed] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)


def read(path: Path, with_registers: bool, with_callers: bool) -> Lines:
    found = Lines()
    for number, raw in enumerate(lines_of(path), 1):
        if not (kind := _TYPES.get(raw.get("type"))):
            continue
        if not with_registers:
            raw.pop("regs", None)
        if not with_callers:
            raw.pop("words", None)
        try:
            line = msgspec.convert(raw, kind)
        except msgspec.ValidationError as error:
            raise MemtrafficError(f"{path}, line {number}: {error}") from error
        if isinstance(line, Sampler):
            found.sampler = line
        elif isinstance(line, ModelFunction):
            found.functions.append(line)
        elif isinstance(line, Pushed):
            found.pushed.append(line)
        else:
            found.events.append(line)
    return found
