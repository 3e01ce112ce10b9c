"""From a recording to a profile: which measure its samples are of, and what each weighs."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from memtraffic.attribution import caveats, lines
from memtraffic.attribution.copies import Copies
from memtraffic.attribution.demangling import demangle
from memtraffic.attribution.model_files import ModelFiles
from memtraffic.attribution.placing import LOST_SITE, Placer
from memtraffic.attribution.profile import LOST, Access, Frame, Measure, Part, Profile, acting_frame
from memtraffic.attribution.replay import Replay, Scope
from memtraffic.attribution.selection import Selection
from memtraffic.attribution.symbols import Modules
from memtraffic.errors import MemtrafficError, UsageError
from memtraffic.labels import spoken, time_label
from memtraffic.recording import Recording

_BUSY_SHARE = 0.01
_NOTABLE_SHARE = 0.01
_MEASURE_OF_UNIT = {
    "ns": ("memory_time", "nanoseconds"),
    "cycles": ("memory_time", "cycles"),
    "faults": ("first_touches", "count"),
}


class WholeRunOnlyError(MemtrafficError):
    """The first release did not say when the model's functions ran."""


class Request(NamedTuple):
    selection: Selection
    symfs: list[Path]
    depth: int
    all_lines: bool
    by_site: bool | None
    """With None, samples are placed in objects if the recording allows it."""
    callers: bool
    """Of sampled code. A table shows none, and naming them takes time."""
    tensors: bool = False
    """Whether mapped files are searched for them."""


def _from_model(functions: list[lines.ModelFunction], selection: Selection) -> Profile:
    if selection.region is not None:
        if any(one.at is None for one in functions):
            raise WholeRunOnlyError(
                "this recording has the model's functions for the whole run only: record again"
            )
        stretches = selection.stretches("model")
        functions = [one for one in functions if (one.at or 0) in stretches]
    method = "the cache model's bytes; a write-back is charged to the code that evicts the line"
    profile = Profile(Measure("total_bytes", "bytes", "modelled", method))
    for one in functions:
        callers = (Frame(name) for name in one.callers.split("'") if name)
        access = Access(None, (Frame(one.name, PurePosixPath(one.module).name, one.file), *callers))
        profile.weights[access] += one.read_bytes + one.write_bytes
        profile.written[access] += one.write_bytes
    return profile


def _choose_measure(selection: Selection, events: list[lines.SampledEvent]) -> tuple[Measure, int | None]:
    """Also the counted bytes to share out, if the samples are of traffic and it was counted."""
    names = ", ".join(dict.fromkeys(event.name for event in events))
    if all(event.bytes_per_count for event in events) and (figure := selection.figure("cpu")):
        for direction in ("read", "total"):
            if (counted := figure.of(direction)) is not None:
                quality = spoken(figure.quality.of(direction))
                method = f"the cpu source's {direction} bytes ({quality}), shared out by samples of {names}"
                return Measure(f"{direction}_bytes", "bytes", "estimated", method), counted
    name, unit = _MEASURE_OF_UNIT.get(events[0].unit, ("events", "count"))
    period = time_label(events[0].period) if unit == "nanoseconds" else f"{events[0].period:,}"
    return Measure(name, unit, "estimated", f"one sample in every {period} of {names}"), None


def _share_out(raw: dict[Access, float], total: int | None) -> Counter[Access]:
    """Whole numbers that add up to the total exactly."""
    whole = sum(raw.values())
    scale = total / whole if total is not None and whole else 1
    shares: Counter[Access] = Counter()
    running, given = 0.0, 0
    for number, (access, weight) in enumerate(raw.items(), 1):
        running += weight * scale
        reached = total if total is not None and number == len(raw) else round(running)
        shares[access], given = reached - given, reached
    return shares


def _lost(profile: Profile) -> Access:
    return Access(LOST_SITE if profile.has_sites else None, (LOST,))


def _weigh(
    profile: Profile, by_cpu: Counter[tuple[Access, int]], sampler: lines.Sampler, total: int | None
) -> None:
    """A sample on a wider bus stands for more bytes. Lost samples keep their share, under their own name."""
    each = [(e.period * (e.bytes_per_count or 1 if total is not None else 1), e.cpus) for e in sampler.events]
    of_cpu = {cpu: weight for weight, cpus in each for cpu in cpus}
    raw: dict[Access, float] = {}
    for (access, cpu), count in by_cpu.items():
        raw[access] = raw.get(access, 0) + count * of_cpu.get(cpu, each[0][0])
    lost = _lost(profile)
    if profile.samples[lost]:
        raw[lost] = profile.samples[lost] * (sum(raw.values()) / by_cpu.total() if by_cpu else each[0][0])
    profile.weights = _share_out(raw, total)


def _losses(events: list[lines.Event], selection: Selection) -> list[lines.Lost]:
    """A record that was lost before the selection can still mislead within it."""
    start, end = selection.times.bounds
    so_far = (event for event in events if isinstance(event, lines.Lost) and event.t <= end)
    losses = [loss for loss in so_far if loss.t >= start or loss.what == "records"]
    if selection.region is None:
        return losses
    # A loss is reported when it is over, and how much of it fell in the instances is not known.
    return [lines.Lost(one.t, one.pid, one.what, None) if one.what == "samples" else one for one in losses]


def _count_lost_samples(profile: Profile, losses: list[lines.Lost]) -> None:
    counts = caveats.counts_of(losses, "samples")
    known = sum(filter(None, counts))
    profile.lost_samples = None if None in counts else known
    if known:
        profile.samples[_lost(profile)] = known


def _busy_functions(profile: Profile) -> set[Frame]:
    """Those on the accessing or allocating stacks of a fair share of the samples or allocated bytes."""
    sampled = [(one.stack + (one.site.stack if one.site else ()), n) for one, n in profile.samples.items()]
    allocated = [(site.stack, made.bytes) for site, made in profile.allocations.items()]
    busy: set[Frame] = set()
    for stacks in (sampled, allocated):
        weights: Counter[Frame] = Counter()
        for stack, weight in stacks:
            weights.update({Frame(frame.function, frame.module): weight for frame in stack})
        least = _BUSY_SHARE * sum(weight for _, weight in stacks)
        busy |= {function for function, weight in weights.items() if weight >= least}
    return busy


def _from_samples(
    recording: Recording, found: lines.Lines, sampler: lines.Sampler, request: Request
) -> Profile:
    copies = Copies(recording, request.symfs, found.pushed)
    modules, models = Modules(copies, request.all_lines), ModelFiles(copies) if request.tensors else None
    measure, total = _choose_measure(request.selection, sampler.events)
    by_site = sampler.objects and request.by_site is not False
    has_recorder = any(isinstance(event, lines.Agent) for event in found.events)
    texts = [event for event in found.events if isinstance(event, lines.Text)]
    placer = Placer(sampler.registers, texts, sampler.events[0].unit == "events", models) if by_site else None

    def replayed() -> tuple[Profile, Counter[tuple[Access, int]]]:
        profile = Profile(measure, has_sites=by_site, has_recorder=has_recorder)
        replay = Replay(
            profile,
            modules,
            placer,
            Scope(request.selection, request.depth, request.callers, sampler.registers),
        )
        replay.run(found.events)
        return profile, replay.by_cpu

    # The first replay shows where in large modules the source lines are worth reading.
    profile, by_cpu = replayed()
    if modules.want_lines(_busy_functions(profile)):
        profile, by_cpu = replayed()
    if placer:
        profile.footprints, profile.tensors = placer.footprints, dict(placer.tensors)
    losses = _losses(found.events, request.selection)
    _count_lost_samples(profile, losses)
    _weigh(profile, by_cpu, sampler, total)
    caveats.explain_losses(profile, losses)
    caveats.explain(profile, sampler, recording)
    for text in dict.fromkeys(event.text for event in found.events if isinstance(event, lines.AgentNote)):
        profile.note("agent", text)
    if models:
        caveats.explain_tensors(profile, models.faults)
    caveats.explain_kv_cache(profile)
    _make_readable(profile, modules)
    return profile


def _modules_where(profile: Profile, lacks: Callable[[Frame], bool]) -> set[str]:
    """Those in which a notable share of the weight is shown under such frames."""
    weights: Counter[str] = Counter()
    for access, weight in profile.weights.items():
        for frame in filter(
            lacks, {acting_frame(access.stack), *(access.site.stack[:1] if access.site else ())}
        ):
            weights[frame.module] += weight
    least = _NOTABLE_SHARE * profile.weights.total()
    return {name for name, weight in weights.items() if weight > least}


def _make_readable(profile: Profile, modules: Modules) -> None:
    sites = {access.site for access in profile.weights if access.site} | set(profile.allocations)
    stacks = [access.stack for access in profile.weights] + [site.stack for site in sites]
    readable = demangle(frame.function for stack in stacks for frame in stack)
    if readable is None:
        profile.note("mangled", "to demangle C++ names, put c++filt or llvm-cxxfilt on the PATH")
    profile.readable = readable or {}
    without_symbols = _modules_where(profile, lambda frame: frame.is_unnamed)
    without_lines = _modules_where(profile, lambda frame: not frame.file and not frame.is_unnamed)
    profile.notes += modules.notes(without_symbols, without_lines)


def analyse(recording: Recording, request: Request) -> Profile:
    assert recording.path
    found = lines.read(
        recording.path, with_registers=request.by_site is not False, with_callers=request.callers
    )
    sampler = found.sampler
    if not sampler and not found.functions:
        raise MemtrafficError(f"{recording.path} has no stacks: record with --stacks or --objects")
    if request.by_site and not (sampler and sampler.objects):
        raise MemtrafficError(
            f"{recording.path} has no objects: record with --objects, or report --by function"
        )
    selection = request.selection
    if sampler:
        profile = _from_samples(recording, found, sampler, request)
    elif selection.span and selection.region is None:
        raise UsageError(
            "the cache model's functions have no times: use --region in place of --from and --to"
        )
    else:
        profile = _from_model(found.functions, selection)
    profile.passes = selection.passes()
    if selection.region is not None:
        profile.region = Part(selection.region, selection.count, selection.instance)
    return profile
