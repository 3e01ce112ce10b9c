"""Plays a recording's events in order of time, so that each sample meets the process as it then was."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain, filterfalse, islice, takewhile
from typing import NamedTuple

from memtraffic.attribution import lines
from memtraffic.attribution.addresses import untagged
from memtraffic.attribution.callers import return_addresses
from memtraffic.attribution.placing import Placement, Placer
from memtraffic.attribution.process import Block, Process
from memtraffic.attribution.profile import (
    BREAKPOINTS,
    KERNEL,
    UNKNOWN,
    Access,
    Allocations,
    Frame,
    Profile,
    Site,
    Stack,
    Tensor,
)
from memtraffic.attribution.reads import Coverage
from memtraffic.attribution.selection import Selection
from memtraffic.attribution.streams import Spot, Streams
from memtraffic.attribution.symbols import Modules

# Functions that only pass a request on. The mangled ones are operator new, and namespace std and its helpers.
_STANDARD = ("_Znw", "_Zna", "_ZNSt", "_ZNKSt", "_ZSt", "_ZN9__gnu_cxx", "__rust_", "__rdl_", "_ZN5alloc")
_WRAPPERS = ("xmalloc", "xcalloc", "xrealloc", "reallocarray", "strdup", "strndup", "g_malloc")
_ALLOCATORS = (*_STANDARD, *_WRAPPERS, "ggml_aligned_malloc")
_NOT_STREAMED = ("unplaced", "stack")
_MOVES_CODE = (lines.Map, lines.Munmap, lines.Code, lines.CodeFree)
_RECORDER = "libmemtraffic-malloc.so"


class MoveBegins(lines.Move):
    pass


class PauseBegins(lines.Event):
    until: int


def _in_order(events: list[lines.Event]) -> list[lines.Event]:
    """At one instant, a sample comes last, and an object arrives before it sets out again."""

    def with_beginnings() -> Iterator[lines.Event]:
        for event in events:
            yield event
            if isinstance(event, lines.Move) and event.since < event.t:
                yield MoveBegins(event.since, event.pid, event.id, event.address, event.since)
            elif isinstance(event, lines.Pause):
                yield PauseBegins(event.t0, event.pid, event.t)

    rank: dict[type, int] = {MoveBegins: 1, lines.Sample: 2}
    return sorted(with_beginnings(), key=lambda event: (event.t, rank.get(type(event), 0)))


def _pids(event: lines.Event) -> tuple[int, ...]:
    return (event.pid, event.parent) if isinstance(event, lines.Fork) else (event.pid,)


def _site_stack(process: Process, ips: tuple[int, ...], depth: int) -> Stack:
    """From the first frame that does more than pass the request on, if any does, and no further than main."""

    def passes_on(frame: Frame) -> bool:
        return frame.is_library_code or frame.function.startswith(_ALLOCATORS) or frame.module == _RECORDER

    frames = process.frames(ips, starts_with_return=True)
    first = next(filterfalse(passes_on, frames), None)
    stack = []
    for frame in islice(
        chain([first], frames) if first else process.frames(ips, starts_with_return=True), depth
    ):
        stack.append(frame._replace(inlined=False))
        if frame.function == "main":
            break
    return tuple(stack) or (UNKNOWN,)


class Scope(NamedTuple):
    """What is asked for. `depth` is how many frames tell sites apart; `callers` are those of sampled code."""

    selection: Selection
    depth: int
    callers: bool
    architecture: str | None


class _Sampled(NamedTuple):
    """What samples have in common. `options` is the data that they may be of, each with its code."""

    spot: Spot
    options: tuple[tuple[Placement, Stack], ...]
    callers: Stack
    cpu: int


class Replay:
    """Fills in a profile's samples, strides and allocations. With no `placer`, it follows no objects."""

    def __init__(self, profile: Profile, modules: Modules, placer: Placer | None, scope: Scope) -> None:
        self._profile = profile
        self._modules = modules
        self._placer = placer
        selection, self._depth, self._callers, self._architecture = scope
        self._times, self._times_alike = selection.times, selection.times_alike
        self._streams, self._coverage = Streams(), Coverage()
        self._undecided: Counter[_Sampled] = Counter()
        self._names: dict[int, dict[int, Frame]] = defaultdict(dict)
        self._processes: dict[int, Process] = {}
        self._live: dict[int, Counter[Site]] = defaultdict(Counter)
        self.by_cpu: Counter[tuple[Access, int]] = Counter()

    def run(self, events: list[lines.Event]) -> None:
        for event in events:
            if isinstance(event, lines.Name):
                self._names[event.pid][event.id] = Frame(event.name, "", event.file, event.line)
        _, end = self._times_alike.bounds
        ordered = list(takewhile(lambda event: event.t <= end, _in_order(events)))
        last_of = {pid: event for event in ordered for pid in _pids(event)}
        for event in ordered:
            if isinstance(event, lines.Fork):
                self._processes[event.pid] = self._process(event.parent).forked()
                self._live.pop(event.pid, None)
            elif isinstance(event, lines.Exec):
                self._processes.pop(event.pid, None)
                self._live.pop(event.pid, None)
            else:
                self._play(self._process(event.pid), event)
            for pid in _pids(event):
                if last_of[pid] is event:
                    self._processes.pop(pid, None)
        self._decide()
        self._profile.bytes_in_use = self._coverage.bytes_in_use()

    def _process(self, pid: int) -> Process:
        if pid not in self._processes:
            self._processes[pid] = Process(self._modules, self._names[pid])
        return self._processes[pid]

    def _play(self, process: Process, event: lines.Event) -> None:
        if isinstance(event, _MOVES_CODE):
            process.sites.clear()
        match event:
            case lines.Sample() if event.t in self._times_alike:
                self._take_sample(process, event)
            case lines.Map():
                process.add_mapping(event)
            case lines.Code():
                process.code.put(event.address, event.address + event.size, event)
            case lines.CodeFree() if code := process.code.at(event.address):
                process.code.release(code.address, code.address + code.size, code)
            case lines.Breakpoint():
                process.traps |= {event.address}
                detour = lines.Code(
                    event.t, event.pid, event.detour, event.size, BREAKPOINTS.function, "", ()
                )
                process.code.put(event.detour, event.detour + event.size, detour)
            case lines.Agent():
                process.runtimes |= {event.runtime}
                self._profile.samples_without_recorder -= process.samples_before_recorder
                process.samples_before_recorder = 0
            case _ if self._placer:
                self._play_native(process, event)
                self._play_managed(process, event)

    def _play_native(self, process: Process, event: lines.Event) -> None:
        match event:
            case lines.Alloc():
                if event.ips not in process.sites:
                    process.sites[event.ips] = Site(
                        "heap", stack=_site_stack(process, event.ips, self._depth)
                    )
                new = self._allocate(process.sites[event.ips], event, event.weight)
                process.runtimes |= {"native"}
                process.blocks.put(new.address, max(new.end, new.address + 1), new)
            case lines.Free() if block := process.blocks.at(untagged(event.address)):
                if block.address == untagged(event.address):
                    process.blocks.release(block.address, max(block.end, block.address + 1), block)
                    self._release(block, event.pid, block.weight)
                    process.named.put(block.address, block.end, None)
            case lines.NamedRange() if self._placer:
                self._placer.name(process, untagged(event.address), Tensor(event.name, event.size))
            case lines.Mmap():
                mapping = process.maps.at(untagged(event.address))
                kind, name = ("file", mapping.path) if mapping and mapping.is_file else ("mmap", "")
                site = Site(kind, name, _site_stack(process, event.ips, self._depth))
                self._unmap(process, event)
                new = self._allocate(site, event, event.size if event.weight is None else event.weight)
                process.mmaps.put(new.address, new.end, new)
            case lines.Munmap():
                self._unmap(process, event)
                process.maps.put(event.address, event.address + event.size, None)

    def _play_managed(self, process: Process, event: lines.Event) -> None:
        match event:
            case lines.Object():
                stack = tuple(process.names.get(frame, UNKNOWN) for frame in event.frames[: self._depth])
                site = Site("object", process.names.get(event.class_id, UNKNOWN).function, stack)
                process.add_object(event.id, self._allocate(site, event, event.weight))
            case MoveBegins():
                process.begin_move(event.id, event.address)
            case lines.Move():
                process.end_move(event.id, event.address)
            case lines.ObjectFree() if block := process.remove_object(event.id):
                self._release(block, event.pid, block.weight)
            case PauseBegins():
                process.paused_until = event.until

    def _allocate(self, site: Site, event: lines.Alloc | lines.Mmap | lines.Object, weight: int) -> Block:
        made = self._profile.allocations.setdefault(site, Allocations())
        if event.t in self._times:
            made.count += weight / max(event.size, 1)
            made.bytes += weight
        made.sampled |= weight not in (0, event.size)
        held = weight or event.size
        self._live[event.pid][site] += held
        made.peak_bytes = max(made.peak_bytes, self._live[event.pid][site])
        return Block(site, untagged(event.address), event.size, held, event.pid)

    def _release(self, block: Block, pid: int, amount: int) -> None:
        """A child that frees what it inherited takes nothing from its parent."""
        if block.pid == pid:
            self._live[pid][block.site] -= amount

    def _unmap(self, process: Process, event: lines.Mmap | lines.Munmap) -> None:
        start = untagged(event.address)
        for low, high, block in process.mmaps.within(start, start + event.size):
            self._release(block, event.pid, high - low)
        process.mmaps.put(start, start + event.size, None)
        process.named.put(start, start + event.size, None)

    def _count(self, access: Access, cpu: int, count: int) -> None:
        self.by_cpu[access, cpu] += count
        self._profile.samples[access] += count

    def _take_sample(self, process: Process, sample: lines.Sample) -> None:
        def code_at(ip: int | None) -> Stack:
            return tuple(process.frames((ip,) if ip else sample.ips[:1], starts_with_return=False))

        own = code_at(None)
        returns = return_addresses(process, sample, self._architecture) if self._callers and own else ()
        callers = tuple(process.frames(returns, starts_with_return=True))
        if own == (BREAKPOINTS,) or (sample.kernel and process.traps.intersection(sample.ips[:1])):
            own, callers = (BREAKPOINTS,), ()
        else:
            own = (KERNEL, *own) if sample.kernel else own or (UNKNOWN,)
        if not self._placer:
            if sample.t in self._times:
                self._count(Access(None, own + callers), sample.cpu, 1)
            return
        nearest, seen = self._placer.place(process, sample)
        spot = Spot.of((sample.pid, *own[-1][:2]), sample.ips[0] if sample.ips else 0)
        self._streams.see(spot, seen)
        self._coverage.see({(one.site, one.tensor, address) for one, address in seen if one.register is None})
        if sample.t not in self._times:
            return
        rivals = (one for one, _ in seen if one.site != nearest.site and one.site.kind not in _NOT_STREAMED)
        options = tuple((one, code_at(one.ip) or own if one.ip else own) for one in (nearest, *rivals))
        self._undecided[_Sampled(spot, options, callers, sample.cpu)] += 1
        # The loader runs before the recorder starts, and its samples are taken back then.
        if nearest.site.kind == "mapping" and not process.runtimes:
            process.samples_before_recorder += 1
            self._profile.samples_without_recorder += 1

    def _decide(self) -> None:
        """What each loop streams is known only when all its samples have been seen."""
        for (spot, options, callers, cpu), count in self._undecided.items():
            nearest, *rivals = (one for one, _ in options)
            chosen = self._streams.choose(spot, nearest, rivals)
            access = Access(chosen.site, dict(options)[chosen] + callers, chosen.tensor)
            self._count(access, cpu, count)
            if chosen.method and chosen.site.kind != "unplaced":
                self._profile.address_methods[chosen.method] += count
            if chosen.stride:
                self._profile.strides.setdefault(access, Counter())[chosen.stride] += count
