"""`report --trace` on Perfetto traces. The guest's tests have the real daemons."""

import gzip
import json
import random
import zlib

import memtraffic
import pytest
from memtraffic import MemtrafficError, report
from memtraffic.traces import config, overlay
from memtraffic.traces.request import Request
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import TracingServiceState
from python.made_up import GPU, HOSTILE, MS, Lines
from python.made_up_trace import APP, CLOCKS, Packets, Trace, ns, present, presents, section

from python import made_up

LENGTH = 4000
READ, WRITTEN = 5_000_000, 700_000
EVERY_FRAME = range(0, LENGTH + 1, 20)


def played(length=LENGTH, **header):
    """A frame of 20 ms moves its bytes between 8 and 12 ms after it begins."""
    lines = Lines(GPU, **CLOCKS, interval_ns=4 * MS, **header)
    for ms in range(4, length + 1, 4):
        frames = (ms + 8) // 20
        lines.sample(ms, (frames * READ, frames * WRITTEN))
    return lines.end(length, (frames * READ, frames * WRITTEN))


@pytest.fixture
def lay(tmp_path, capfd):
    """The result of `report --trace`, for the bytes of a trace."""

    def laid(trace, *options, recording=None, form="json"):
        (recording or played()).save(tmp_path / "run.jsonl")
        (tmp_path / "trace").write_bytes(trace if isinstance(trace, bytes) else trace.bytes())
        words = [tmp_path / "run.jsonl", "--trace", tmp_path / "trace", "--format", form, *options]
        assert report.main([*map(str, words)]) == 0
        text = capfd.readouterr().out
        return memtraffic.Result.from_json(json.loads(text)) if form == "json" else text

    return laid


def game():
    return Packets().markers(presents(EVERY_FRAME))


def frame_of(result, source="mali"):
    """The count, the bytes read by the mean and the worst frame, and the doubts."""
    figure = result.region("frame").source(source)
    read = figure.per_instance.read
    return result.region("frame").count, read.mean, read.max, set(figure.doubts.read)


def codes(notes):
    return {note.code for note in notes}


def counts(result):
    return {region.name: region.count for region in result.regions}


def test_frames_are_the_outer_presents_of_the_measured_process_alone(lay):
    other = presents(range(3, LENGTH, 7), pid=99) + section("theirs", 1, 2, pid=99)
    result = lay(Packets().markers(presents(EVERY_FRAME) + other))
    assert counts(result) == {"frame": 200}
    assert frame_of(result) == (200, READ, READ, {"estimated"})
    assert result.region("frame").source("mali").per_instance.write.p95 == WRITTEN
    assert result.source("mali").quality.read == "measured" and not result.warnings


def test_sections_become_regions_of_their_names(lay):
    events = [(-5, APP, "E|70\n"), (1, APP, "C|70|fps|60\n"), (2, APP, "trace_event_clock_sync: x\n")]
    for ms in range(0, 400, 20):
        events += section("Invoke", ms + 4, ms + 16, tid=71) + section(
            "CONV_2D@12/0", ms + 8, ms + 12, tid=71
        )
        events += [(ms + 13, 72, f"B|70|Choreographer#doFrame {9000 + ms}\n"), (ms + 15, 72, "E\n")]
        events += section(f"ADD@{ms}/0", ms + 1, ms + 2, tid=73)
    for ms in range(0, 600, 10):
        events += section(f"layer {ms // 10 % 20}", ms, ms + 1, tid=74)
    events += [(4, 75, "S|70|load|1\n"), (24, 75, "S|70|load|2\n"), (16, 76, "F|70|load|1\n")]
    events += [(4, 75, "G|70|track|fetch|7\n"), (36, 76, "H|70|track|7\n"), (LENGTH - 1, 71, "B|70|Invoke\n")]
    result = lay(Packets().markers(events))
    nodes, layers = {f"ADD@{ms}/0": 1 for ms in range(0, 400, 20)}, {f"layer {n}": 3 for n in range(20)}
    repeated = {"Invoke": 20, "CONV_2D@12/0": 20, "Choreographer#doFrame N": 20}
    assert counts(result) == repeated | nodes | layers | {"load": 1, "fetch": 1}
    read = {name: result.region(name).source("mali").read_bytes for name in [*repeated, "load", "fetch"]}
    assert [*read.values()] == [20 * READ, 20 * READ, 0, READ, 2 * READ]
    assert [result.region(name).unfinished for name in ("Invoke", "load", "fetch")] == [1, 1, 0]


def test_names_stay_text(lay):
    trace = (
        Packets()
        .markers(section(HOSTILE, 1, 2) + section("cut @@", 3, 4))
        .bytes()
        .replace(b"@@", b"\xe2\x82")
    )
    assert counts(lay(trace)) == {HOSTILE: 1, "cut \\xe2\\x82": 1}
    assert "\x1b" not in lay(trace, form="text") and "<img src=x" not in lay(trace, form="html")


def test_the_recording_that_is_written_is_an_ordinary_one(lay, tmp_path):
    trace = game().gpu(["Output external read bytes"], [(ms, 1000) for ms in range(-4, LENGTH + 5, 4)])
    direct = lay(trace, "--skip", "frame=10")
    (tmp_path / "both.jsonl").write_text(lay(trace, "--skip", "frame=10", form="recording"))
    both = memtraffic.load(tmp_path / "both.jsonl")
    assert not both.cut_short and both.result().json == direct.json
    assert (direct.region("frame").count, direct.region("frame").skipped) == (190, 10)
    part = both.result(ns(1000), ns(2000))
    assert (frame_of(part)[:2], frame_of(part, "gpu")[:2]) == ((50, READ), (50, 5000))
    assert frame_of(lay(trace, "--from", "1", "--to", "2")) == frame_of(part)


def test_a_skip_that_names_no_region_says_so(lay):
    result = lay(game(), "--skip", "frames=10", "--skip", "2")
    assert (counts(result), codes(result.warnings)) == ({"frame": 198}, {"skip_unused"})


def test_a_region_of_the_recording_keeps_its_name_and_its_figure(lay):
    recording = played()
    end = recording.lines.pop()
    recording.region("frame", 0, 40, (0, 0), (123, 0))
    result = lay(game(), recording=recording)
    assert counts(result) == {"frame": 1, "frame (trace)": 200} and end["type"] == "end"
    assert result.region("frame").source("mali").read_bytes == 123


# Whose sections


def test_a_commands_children_are_measured_with_it(lay):
    trace = Packets().markers(presents(EVERY_FRAME, pid=72) + presents([5, 6, 7], pid=99))
    assert frame_of(lay(trace.process(72, "game", parent=71).process(71, "sh", parent=APP)))[:2] == (
        200,
        READ,
    )


def test_a_recording_of_the_whole_system_needs_the_process_named(lay):
    trace = game().markers(presents(range(3, LENGTH, 7), pid=99)).process(APP, "com.example.game:render")
    with pytest.raises(MemtrafficError, match=r"sections of 99, 70 \(com.example.game:render\).*--pid"):
        lay(trace, recording=played(pid=None))
    for options in (["--pid", "70"], ["--app", "com.example.game"]):
        assert frame_of(lay(trace, *options, recording=played(pid=None)))[:2] == (200, READ)
    assert frame_of(lay(trace, recording=played(pid=None, pids=[70, 5])))[:2] == (200, READ)
    with pytest.raises(MemtrafficError, match=r"no sections of the process com.example"):
        lay(trace, "--app", "com.example")


# Surfaces


@pytest.mark.parametrize(("names", "choice"), [(("Game#1", "Video#2"), "game"), ((None, None), "thread 70")])
def test_of_two_surfaces_the_frames_are_in_doubt_until_one_is_chosen(lay, names, choice):
    video = presents(range(5, LENGTH, 10), surface=names[1], tid=None if names[1] else 71)
    trace = Packets().markers(presents(EVERY_FRAME, surface=names[0]) + video)
    figure = lay(trace).region("frame").source("mali")
    assert "low" in figure.doubts.read and "several_surfaces" in codes(figure.notes)
    assert frame_of(lay(trace, "--surface", choice)) == (200, READ, READ, {"estimated"})
    with pytest.raises(MemtrafficError, match=r"no surface's name holds 'menu'.*\(400 presents\)"):
        lay(trace, "--surface", "menu")


def test_a_surface_that_is_made_anew_or_changes_threads_is_still_the_same(lay):
    first = [event for ms in range(0, 2000, 20) for event in present(ms, "Game#1", tid=71 + ms // 20 % 2)]
    clock = presents(range(7, LENGTH, 1000), surface="Clock#3")
    trace = Packets().markers(first + presents(range(2100, LENGTH + 1, 20), surface="Game#8") + clock)
    assert frame_of(lay(trace)) == (99 + 95, READ, READ, {"estimated"})


# Lost events


def lost_in_the_kernel():
    trace = Packets().bundle([*presents(range(0, 1000, 20)), (990, APP, "B|70|open\n")])
    return trace.bundle([(1099, APP, "E|70\n"), *presents(range(1100, LENGTH + 1, 20))], lost_events=True)


def lost_on_one_cpu():
    trace = Packets().bundle(presents(range(0, LENGTH + 1, 40)))
    trace.bundle(presents(range(20, 1000, 40)), cpu=1)
    return trace.bundle(presents(range(2020, LENGTH, 40)), cpu=1, lost_events=True)


def lost_in_the_service():
    trace = Packets().bundle(presents(range(0, 2000, 40))).bundle(presents(range(20, 1800, 40)), cpu=1)
    trace.bundle(presents(range(2000, LENGTH + 1, 40)), dropped=True)
    return trace.bundle(presents(range(2020, LENGTH, 40)), cpu=1)


def overwritten():
    trace = Packets().bundle(presents(range(0, LENGTH + 1, 40)))
    return trace.bundle(presents(range(2020, LENGTH, 40)), cpu=1, previous_bundle_end_timestamp=ns(1981))


def buffer_full():
    trace = Packets().bundle(presents(range(20, 3500, 40)), cpu=1).bundle(presents(range(0, LENGTH + 1, 40)))
    trace.packet().trace_stats.buffer_stats.add(chunks_discarded=3)
    return trace


def cut_short():
    trace = Packets().bundle(presents(range(20, 3500, 40)), cpu=1).bundle(presents(range(0, LENGTH + 1, 40)))
    return trace.bundle(presents(range(3500, LENGTH, 40)), cpu=1).bytes(stop=None)[:-9]


@pytest.mark.parametrize(
    "trace", [lost_in_the_kernel, lost_on_one_cpu, lost_in_the_service, overwritten, buffer_full, cut_short]
)
def test_lost_events_cost_frames_and_never_merge_two(lay, trace):
    result = lay(trace())
    count, *rest = frame_of(result)
    assert 90 < count < 196 and rest == [READ, READ, {"low", "estimated"}]
    assert counts(result).keys() == {"frame"} and "trace_partial" in codes(result.warnings)


def test_a_trace_of_part_of_the_run_says_so(lay):
    result = lay(Packets(start=990).markers(presents(range(1000, 2001, 20))).bytes(stop=2010))
    assert frame_of(result) == (50, READ, READ, {"estimated"})
    assert "does not cover 2.98 s" in result.warnings[0].text


# Clocks


def test_a_trace_of_another_boot_or_another_time_is_refused(lay):
    with pytest.raises(MemtrafficError, match=r"another boot .* 90.0 s apart"):
        lay(Packets(booted_later=90_000).markers(presents(EVERY_FRAME)))
    with pytest.raises(MemtrafficError, match=r"began 2.00 s after the recording ended"):
        lay(Packets(start=6000).markers(presents([6010, 6020])))
    bare = Trace(packet=[packet for packet in game().trace.packet if packet.HasField("ftrace_events")])
    assert frame_of(lay(bare.SerializeToString()))[3] == {"high", "low", "estimated"}


def test_sleep_leaves_the_bytes_of_frames_on_the_boot_clock_right(lay):
    result = lay(game().snapshot(LENGTH + 10, slept=1500))
    assert frame_of(result) == (200, READ, READ, {"estimated"})
    assert [(w.code, "1.50 s" in w.text) for w in result.warnings] == [("device_slept", True)]


def test_events_on_another_clock_are_moved_and_in_doubt_if_the_phone_slept(lay):
    shifted = presents(range(-3010, LENGTH - 3009, 20))
    clock = {"ftrace_clock": 2, "ftrace_timestamp": ns(5000), "boot_timestamp": ns(8010)}
    assert frame_of(lay(Packets().bundle(shifted, **clock))) == (200, READ, READ, {"estimated"})
    slept = Packets().bundle(shifted, **clock).snapshot(LENGTH + 10, slept=500)
    assert frame_of(lay(slept))[3] == {"high", "low", "estimated"}
    with pytest.raises(MemtrafficError, match="does not relate to the boot clock"):
        lay(Packets().bundle(shifted, ftrace_clock=3))


# Rows

ADRENO = ["Read Total (Bytes/sec)", "Write Total (Bytes/sec)"]
MALI = ["Output external read bytes", "Output external write bytes"]
POWERVR = ["GPU memory read bytes per second", "GPU memory write bytes per second"]


def gpu_samples(per_second, forwards=False, times=range(-4, LENGTH + 5, 4)):
    """The same traffic as the recording's."""
    scale = 250.0 if per_second else 1
    busy = 8 if forwards else 12
    return [(ms, *(scale * n * (ms % 20 == busy) for n in (READ, WRITTEN))) for ms in times]


@pytest.mark.parametrize(
    ("names", "samples", "spec"),
    [
        (ADRENO, gpu_samples(True), {}),
        (MALI, [(-8, 10**12, 10**12), *gpu_samples(False)], {}),
        (POWERVR, gpu_samples(True, forwards=True), {"value_direction": 2}),
        (MALI, [(ms, r // 1000, w // 1000) for ms, r, w in gpu_samples(False)], {"numerator_units": [8]}),
    ],
)
def test_each_vendors_gpu_counters_are_a_row(lay, names, samples, spec):
    result = lay(game().gpu(names, samples, **spec), "--to", "3.01")
    row = result.source("gpu")
    assert (row.read_bytes, row.write_bytes) == (150.5 * READ, 150.5 * WRITTEN)
    assert (row.point, row.quality.read) == ("gpu_bus", "estimated")
    assert frame_of(result, "gpu") == (150, READ, READ, {"estimated"})


def test_a_rate_is_not_multiplied_by_the_time_that_the_phone_slept(lay):
    samples = [(ms, 1e9, 0.0) for ms in range(-4, LENGTH + 5, 4) if not 1000 < ms < 3000]
    row = lay(Packets().gpu(ADRENO, samples).snapshot(LENGTH + 10, slept=1996)).source("gpu")
    assert row.read_bytes == pytest.approx(2.004e9) and "clock_uncertain" in codes(row.notes)


def test_gpu_counters_that_cover_part_of_the_run_are_too_low(lay):
    result = lay(game().gpu(MALI, gpu_samples(False, times=range(2000, LENGTH + 5, 4))))
    assert result.source("gpu").read_bytes == 100 * READ and "low" in result.source("gpu").doubts.read
    assert frame_of(result, "gpu")[1:] == (READ, READ, {"low", "estimated"})


@pytest.mark.parametrize(
    ("names", "value", "reason"), [(ADRENO, 0.0, "every sample is 0"), (["Other"], 5.0, "no counter")]
)
def test_gpu_counters_that_say_nothing_are_not_zero(lay, names, value, reason):
    result = lay(game().gpu(names, [(ms, value, value) for ms in EVERY_FRAME]))
    assert [source.name for source in result.sources] == ["mali"]
    assert reason in result.unavailable[0].reason


def perf_samples(cpus=(0, 1), events=2, pause=()):
    """Each CPU counts 1000 reads and 100 writes a millisecond, and samples at times of its own."""
    times = [(ms + cpu, cpu) for ms in range(-8, LENGTH + 9, 4) for cpu in cpus]
    rows = [(ms, cpu, 1000 * (ms + 50), 100 * (ms + 50)) for ms, cpu in times if not (cpu and ms in pause)]
    return [row[: 2 + events] for row in rows]


def test_the_cpus_bus_events_are_a_row_once_their_width_is_given(lay):
    trace = game().perf([0x60, 0x61], perf_samples())
    assert "--bus-width" in lay(trace).unavailable[0].fix
    result = lay(trace, "--bus-width", "1=32", "--bus-width", "16")
    row = result.source("cpu")
    assert (row.read_bytes, row.write_bytes, row.scope) == (LENGTH * 48_000, LENGTH * 4800, "system")
    assert (row.doubts.read, row.doubts.write) == (("estimated",), ("high", "estimated"))
    assert frame_of(result, "cpu")[:3] == (200, 20 * 48_000, 20 * 48_000)


def test_a_core_that_counts_both_directions_together_leaves_only_the_total(lay):
    trace = game().perf([0x60, 0x61], perf_samples([0])).perf([0x19], perf_samples([1], 1), sequence=9)
    row = lay(trace, "--bus-width", "16").source("cpu")
    assert (row.read_bytes, row.write_bytes, row.total_bytes) == (None, None, LENGTH * 2100 * 16)


def test_two_sets_of_events_on_one_cpu_do_not_share_a_width(lay):
    trace = game().perf([0x60, 0x61], perf_samples()).perf([0x17, 0x18], perf_samples(), sequence=9)
    assert "two sets of events" in lay(trace, "--bus-width", "16").unavailable[0].reason


@pytest.mark.parametrize("samples", [perf_samples(pause=range(1000, 2000)), perf_samples([1])])
def test_a_cpu_that_gave_no_samples_for_a_time_makes_the_row_too_low(lay, samples):
    assert "low" in lay(game().perf([0x60, 0x61], samples), "--bus-width", "16").source("cpu").doubts.read


def test_what_we_ask_of_a_phone_is_what_we_can_read(lay):
    state = TracingServiceState()
    state.data_sources.add(ds_descriptor={"name": "gpu.countersigned"})
    specs = [{"counter_id": n, "name": name} for n, name in enumerate(["Clocks", *POWERVR])]
    offered = {"specs": specs, "min_sampling_period_ns": 5 * MS}
    state.data_sources.add(ds_descriptor={"name": "gpu.counters.powervr", "gpu_counter_descriptor": offered})
    cluster = {"events": "bus reads, bus writes", "bytes_per_count_from": "table", "uncertain": False}
    clusters = [cluster | {"cpus": [n], "core": "A", "bytes_per_count": 16 << n} for n in range(2)]
    wanted = config.sections(["com.example.game", "*", "a,b", "", "x" * 92], None, children=False)
    assert wanted.data_sources[0].config.ftrace_config.atrace_apps == ["com.example.game"]
    assert not config.add_cpu_counters(wanted, [*clusters, clusters[0] | {"bytes_per_count": None}], 2 * MS)
    assert not config.add_gpu_counters(wanted, TracingServiceState(), 2 * MS)
    assert config.add_gpu_counters(wanted, state, 2 * MS)
    widths = config.add_cpu_counters(wanted, clusters, 2 * MS)

    ftrace, gpu, cpu = (source.config for source in wanted.data_sources)
    assert (ftrace.ftrace_config.atrace_apps, ftrace.ftrace_config.atrace_categories) == (
        ["com.example.game"],
        ["gfx"],
    )
    assert (gpu.name, gpu.gpu_counter_config.counter_ids) == ("gpu.counters.powervr", [1, 2])
    assert gpu.gpu_counter_config.counter_period_ns == 5 * MS
    events = [follower.raw_event.config for follower in cpu.perf_event_config.followers]
    options = [f"--bus-width={width.cpus[0]}={width.bytes}" for width in widths]
    assert lay(game().perf(events, perf_samples()), *options).source("cpu").read_bytes == LENGTH * 48_000


# Files


def test_a_compressed_trace_reads_the_same(lay):
    plain = game().bytes()
    deflated = Trace(packet=[{"compressed_packets": zlib.compress(plain)}]).SerializeToString()
    assert lay(plain).json == lay(gzip.compress(plain)).json == lay(deflated).json


@pytest.mark.parametrize("length", b"[{")
def test_a_trace_whose_first_length_is_a_bracket_is_not_taken_for_json(lay, length):
    first = Trace(packet=[{"synchronization_marker": b"x" * (length - 3)}]).SerializeToString()
    assert first[:2] == bytes([10, length]) and counts(lay(first + game().bytes())) == {"frame": 200}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"# tracer: nop\n", "neither a Perfetto trace nor"),
        (game().bytes().replace(b"\n", b"\r\n")[1:], "damaged Perfetto trace"),
        (Packets().bytes(), "has no sections.*gfx"),
        (b"\n\xff\xff\xff\xff\x7f", "a packet is longer than"),
        (b"\x1f\x8b nonsense", "cannot read"),
    ],
    ids=range(6),
)
def test_what_is_no_usable_trace_is_refused_with_the_cause(lay, content, cause):
    with pytest.raises(MemtrafficError, match=cause):
        lay(content)


def test_options_that_need_a_trace_or_a_timeline_say_so(tmp_path):
    (tmp_path / "result.json").write_text(json.dumps(made_up.result([])))
    assert (
        "needs 'memtraffic record'"
        in made_up.run("report", "result.json", "--trace", "x", status=2, cwd=tmp_path).stderr
    )


@pytest.mark.slow
def test_damage_never_ends_in_a_traceback(tmp_path):
    trace = Packets().markers(presents(range(0, 61, 20)) + section("a", 1, 9)).process(APP, "game")
    whole = trace.gpu(ADRENO, gpu_samples(True)[:6]).perf([0x60, 0x61], perf_samples()[:12]).bytes()
    played(60).save(tmp_path / "run.jsonl")
    chance, outcomes = random.Random(1), set()
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] = chance.randrange(256)
        (tmp_path / "trace").write_bytes(damaged)
        recording = memtraffic.load(tmp_path / "run.jsonl")
        try:
            overlay.lay_over(recording, str(tmp_path / "trace"), Request(bus_widths=[config.BusWidth(16)]))
            outcomes.add(bool(recording.result().regions))
        except MemtrafficError:
            outcomes.add("refused")
    assert {True, "refused"} <= outcomes
