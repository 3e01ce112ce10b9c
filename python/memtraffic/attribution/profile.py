"""What the analysis finds, for the views to show."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from memtraffic.attribution.demangling import shortened
from memtraffic.doubts import Quality
from memtraffic.labels import MARKS, size_label, time_label
from memtraffic.result import Note

# The standard library's headers, as GCC, Clang, the NDK and Rust name them.
_LIBRARY_PATHS = ("/usr/include/", "/include/c++/", "/lib/gcc/", "/lib/clang/", "/rustc/")

CORE_CACHE_BYTES = 2 << 20
"""The largest private cache of a phone's or a server's core."""


class Frame(NamedTuple):
    function: str
    module: str = ""
    file: str = ""
    line: int = 0
    inlined: bool = False

    @property
    def source(self) -> str:
        """As "walk.c:12", or ""."""
        name = PurePosixPath(self.file).name
        return f"{name}:{self.line}" if name and self.line else name

    @property
    def is_unnamed(self) -> bool:
        """Only its module is known, and perhaps where the function starts."""
        return self.function.startswith((f"[{self.module}]", f"[{self.module}+"))

    @property
    def is_library_code(self) -> bool:
        return any(part in self.file for part in _LIBRARY_PATHS)


Stack = tuple[Frame, ...]
"""Innermost first."""

KERNEL = Frame("[kernel]")
UNKNOWN = Frame("[unknown]")
BREAKPOINTS = Frame("[memtraffic's breakpoints]")
LOST = Frame("[lost samples]")


def short_module(name: str) -> str:
    """Without the long tail of a Python extension's name."""
    return name.partition(".cpython-")[0]


def acting_frame(stack: Stack) -> Frame:
    """The innermost frame, passing over what was inlined from the standard library."""
    return next((frame for frame in stack if not (frame.inlined and frame.is_library_code)), UNKNOWN)


class Site(NamedTuple):
    """Where some data comes from. `kind` is heap, mmap, object, global, file, stack, mapping or unplaced."""

    kind: str
    name: str = ""
    stack: Stack = ()


@dataclass
class Allocations:
    """Of one site. With `sampled`, the figures are estimates from the blocks that were followed."""

    count: float = 0
    bytes: int = 0
    peak_bytes: int = 0
    sampled: bool = False


class Tensor(NamedTuple):
    """Or any other range that the program named."""

    name: str
    size: int


class Access(NamedTuple):
    site: Site | None
    stack: Stack
    tensor: Tensor | None = None


class Data(NamedTuple):
    """The tensors of one kind, or else the rest of a site."""

    site: Site
    kind: str | None
    is_kv_cache: bool


class Part(NamedTuple):
    """A region's instances. `instance` is the number of the only one, if one was asked for."""

    name: str
    instances: int
    instance: int | None = None


@dataclass
class Measure:
    """What the weights are. `name` is a JSON word, and `method` a sentence."""

    name: str
    unit: str
    quality: Quality
    method: str

    def label(self, weight: int | None) -> str:
        if self.unit == "bytes":
            return size_label(weight)
        if self.unit == "nanoseconds":
            return time_label(weight)
        return "n/a" if weight is None else f"{weight:,}"

    @property
    def mark(self) -> str:
        return MARKS.get(self.quality, "")

    @property
    def caveat(self) -> str:
        return f"{self.quality}: {self.method}"


@dataclass
class Profile:
    measure: Measure
    region: Part | None = None
    passes: tuple[str, int] | None = None
    """The region whose count says how often the work was repeated, even if the profile is not of it alone."""
    has_sites: bool = False
    has_recorder: bool = False
    samples_without_recorder: int = 0
    """Those of programs in which none ever ran."""
    weights: Counter[Access] = field(default_factory=Counter)
    written: Counter[Access] = field(default_factory=Counter)
    """The part of each weight that is writes. Only the model knows it."""
    samples: Counter[Access] = field(default_factory=Counter)
    strides: dict[Access, Counter[int]] = field(default_factory=dict)
    """How many samples fell on a load or store that skips that many bytes at each turn of its loop."""
    allocations: dict[Site, Allocations] = field(default_factory=dict)
    footprints: dict[Site, int] = field(default_factory=dict)
    """The size of a site that no recorder saw allocated."""
    tensors: dict[Site, dict[str, int]] = field(default_factory=dict)
    """The size of each that a site holds, whether it was sampled or not."""
    bytes_in_use: dict[Data, float] = field(default_factory=dict)
    """How much the sampled addresses range over."""
    address_methods: Counter[str] = field(default_factory=Counter)
    lost_samples: int | None = 0
    notes: list[Note] = field(default_factory=list)
    readable: dict[str, str] = field(default_factory=dict)
    """Demangled names."""

    @property
    def is_modelled(self) -> bool:
        return self.measure.quality == "modelled"

    def name_of(self, frame: Frame, short: bool = False) -> str:
        name = self.readable.get(frame.function, frame.function)
        return shortened(name).replace(frame.module, short_module(frame.module)) if short else name

    def place_of(self, frame: Frame, short: bool = False) -> str:
        """As "main (walk.c:12)"."""
        where = frame.source or frame.module
        name = self.name_of(frame, short)
        return f"{name} ({where})" if where and not frame.is_unnamed and where not in name else name

    def size_of(self, site: Site) -> int | None:
        """The most that it held at once."""
        made = self.allocations.get(site)
        return made.peak_bytes if made else self.footprints.get(site)

    def note(self, code: str, text: str) -> None:
        self.notes.append(Note(code, text))
