"""From a recording to a profile: what the samples weigh, and what the reader should know about them."""

from collections import Counter
from pathlib import Path, PurePosixPath

from memtraffic.attribution import lines
from memtraffic.attribution.placing import LOST_SITE, Placer
from memtraffic.attribution.profile import LOST, Access, Frame, Measure, Profile, acting_frame
from memtraffic.attribution.replay import Replay
from memtraffic.attribution.symbols import Modules, demangle
from memtraffic.errors import MemtrafficError, UsageError
from memtraffic.labels import SECOND, spoken, time_label
from memtraffic.recording import Recording, Span
from memtraffic.summary import summarize

_FEW_SAMPLES = 200
_END_OF_TIME = 2**64
_MEASURE_OF_UNIT = {
    "ns": ("memory_time", "nanoseconds"),
    "cycles": ("memory_time", "cycles"),
    "faults": ("first_touches", "count"),
}


def _recorded_here_at(recording: Recording) -> float | None:
    boot_id = Path("/proc/sys/kernel/random/boot_id")
    if (
        recording.header.realtime
        and boot_id.exists()
        and boot_id.read_text().strip() == recording.header.boot_id
    ):
        return (recording.header.realtime + recording.end_ns - recording.start_ns) / SECOND
    return None


def _from_model(functions: list[lines.ModelFunction]) -> Profile:
    method = "the cache model's bytes; a write-back is charged to the code that evicts the line"
    profile = Profile(Measure("total_bytes", "bytes", "modelled", method))
    for one in functions:
        callers = (Frame(name) for name in one.callers.split("'") if name)
        access = Access(None, (Frame(one.name, PurePosixPath(one.module).name, one.file), *callers))
        profile.weights[access] += one.read_bytes + one.write_bytes
        profile.written[access] += one.write_bytes
    return profile


def _choose_measure(
    recording: Recording, span: Span | None, events: list[lines.SampledEvent]
) -> tuple[Measure, int | None]:
    """Also the counted bytes to share out, if the samples are of traffic and it was counted."""
    names = ", ".join(dict.fromkeys(event.name for event in events))
    if all(event.bytes_per_count for event in events):
        for figure in (figure for figure in summarize(recording, span).sources if figure.name == "cpu"):
            for direction in ("read", "total"):
                if (counted := figure.of(direction)) is not None:
                    quality = spoken(figure.quality.of(direction))
                    method = (
                        f"the cpu source's {direction} bytes ({quality}), shared out by samples of {names}"
                    )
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


def _weigh(
    profile: Profile, by_cpu: Counter[tuple[Access, int]], sampler: lines.Sampler, total: int | None
) -> None:
    """A sample on a wider bus stands for more bytes. Lost samples keep their share, under their own name."""
    each = [(e.period * (e.bytes_per_count or 1 if total is not None else 1), e.cpus) for e in sampler.events]
    of_cpu = {cpu: weight for weight, cpus in each for cpu in cpus}
    raw: dict[Access, float] = {}
    for (access, cpu), count in by_cpu.items():
        raw[access] = raw.get(access, 0) + count * of_cpu.get(cpu, each[0][0])
    lost = Access(LOST_SITE if profile.has_sites else None, (LOST,))
    if profile.samples[lost]:
        raw[lost] = profile.samples[lost] * (sum(raw.values()) / by_cpu.total() if by_cpu else each[0][0])
    profile.weights = _share_out(raw, total)


def _count_losses(profile: Profile, losses: list[lines.Lost]) -> None:
    def count_of(what: str) -> tuple[int, str]:
        counts = [loss.count for loss in losses if loss.what == what]
        known = sum(filter(None, counts))
        return known, (
            f"over {known:,}" if known else "some"
        ) if None in counts else f"{known:,}" if known else ""

    known, samples = count_of("samples")
    profile.lost_samples = None if samples and not samples[0].isdigit() else known
    if known:
        profile.samples[Access(LOST_SITE if profile.has_sites else None, (LOST,))] = known
    if samples:
        profile.note(
            "samples_lost",
            f"{samples} samples were lost, perhaps with mappings: record with a longer --period",
        )
    if count_of("throttled")[1]:
        profile.note(
            "throttled", "the kernel held sampling back, so busy code is undercounted: use a longer --period"
        )
    if profile.has_sites and (records := count_of("records")[1]):
        text = f"{records} of the recorder's records were lost, so samples may be unplaced or misplaced"
        profile.note("records_lost", text + ": record with a larger --object-size")


def _explain(profile: Profile, sampler: lines.Sampler, recording: Recording) -> None:
    taken = profile.samples.total()
    if profile.measure.name == "memory_time":
        text = "memory time is CPU time, not bytes: computing and reading cached data take time too"
        profile.note("not_bytes", text + ", and stores seldom wait")
    if not taken:
        hint = (
            "try --sample-event cpu-clock" if sampler.events[0].unit == "events" else "the target hardly ran"
        )
        profile.note("no_samples", f"no sample was taken: {hint}, or use a shorter --period")
    elif taken < _FEW_SAMPLES:
        text = f"with {taken} samples a share can be off by {min(100, 100 / taken**0.5):.0f} points"
        profile.note("few_samples", text + ": record for longer, or with a shorter --period")
    if not sampler.kernel:
        profile.note("user_mode_only", "the kernel could not be sampled, and its part is left out")
    if profile.has_sites and not sampler.registers:
        profile.note("no_registers", "data addresses can be decoded only on arm64 and x86-64")
    by_mapping = any(access.site and access.site.kind == "mapping" for access in profile.weights)
    if profile.has_sites and (by_mapping or not profile.has_recorder):
        text = "a program had no recorder (it is static, or was running), so its data is placed by mapping"
        profile.note("no_recorder", text)
    if recording.cut_short:
        profile.note("cut_short", "the recording was cut short")


def _from_samples(
    recording: Recording,
    span: Span | None,
    found: lines.Lines,
    sampler: lines.Sampler,
    modules: Modules,
    depth: int,
    by_site: bool,
) -> Profile:
    measure, total = _choose_measure(recording, span, sampler.events)
    has_recorder = any(isinstance(event, lines.Agent) for event in found.events)
    profile = Profile(measure, has_sites=by_site, has_recorder=has_recorder)
    texts = [event for event in found.events if isinstance(event, lines.Text)]
    samples_traffic = sampler.events[0].unit == "events"
    placer = Placer(sampler.registers, texts, samples_traffic, profile.footprints) if by_site else None
    start, end = span or (0, _END_OF_TIME)
    replay = Replay(profile, modules, placer, (start, end), depth)
    replay.run(found.events)
    # A record that was lost before the span can still mislead within it.
    losses = [event for event in found.events if isinstance(event, lines.Lost) and event.t <= end]
    _count_losses(profile, [loss for loss in losses if loss.t >= start or loss.what == "records"])
    _weigh(profile, replay.by_cpu, sampler, total)
    _explain(profile, sampler, recording)
    for text in dict.fromkeys(event.text for event in found.events if isinstance(event, lines.AgentNote)):
        profile.note("agent", text)
    return profile


def _make_readable(profile: Profile, modules: Modules) -> None:
    sites = {access.site for access in profile.weights if access.site} | set(profile.allocations)
    stacks = [access.stack for access in profile.weights] + [site.stack for site in sites]
    readable = demangle(frame.function for stack in stacks for frame in stack)
    if readable is None:
        profile.note("mangled", "to demangle C++ names, put c++filt or llvm-cxxfilt on the PATH")
    profile.readable = readable or {}
    unnamed: Counter[str] = Counter()
    for access, weight in profile.weights.items():
        for frame in {acting_frame(access.stack), *(access.site.stack[:1] if access.site else ())}:
            unnamed[frame.module] += weight if not frame.file else 0
    profile.notes += modules.notes(
        {name for name, weight in unnamed.items() if 100 * weight > profile.weights.total()}
    )


def analyse(
    recording: Recording, span: Span | None, symfs: list[Path], depth: int, by_site: bool | None
) -> Profile:
    """With `by_site` None, samples are placed in objects if the recording allows it."""
    assert recording.path
    found = lines.read(recording.path, with_registers=by_site is not False)
    sampler = found.sampler
    if not sampler and not found.functions:
        raise MemtrafficError(f"{recording.path} has no stacks: record with --stacks or --objects")
    if by_site and not (sampler and sampler.objects):
        raise MemtrafficError(
            f"{recording.path} has no objects: record with --objects, or report --by function"
        )
    if not sampler:
        if span:
            raise UsageError("the cache model's functions have no times, so leave out --from and --to")
        return _from_model(found.functions)
    modules = Modules(symfs, _recorded_here_at(recording))
    profile = _from_samples(
        recording, span, found, sampler, modules, depth, sampler.objects and by_site is not False
    )
    _make_readable(profile, modules)
    return profile
