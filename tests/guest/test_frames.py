"""`--adb ... --frames` through the real adb, Debian's real Perfetto daemons and the kernel's own tracing.

The game and the GPU are stand-ins. Each frame plays known bytes, and a second process presents all the while.
"""

import contextlib
import csv
import json
import os
import re
import shlex
import signal
import time
from pathlib import Path
from unittest import mock

import memtraffic
import pytest
import support
from guest import debian, image, perfetto_daemons
from guest.machine import BYTES_PER_BUS_ACCESS, SHELL_SERIAL
from guest.perfetto_daemons import TRACEFS, TRACES
from memtraffic.traces import overlay
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TracingServiceState
from python.made_up import MS, START
from python.made_up_trace import BOOTTIME, Packets

from python import made_up

HERE = Path(__file__).parent
APP = "com.example.game"
HOME = f"/data/data/{APP}"
READS, WRITES, BYTES_PER_BEAT = 1_500_000, 250_000, 32
GPU_READ, GPU_WRITTEN = READS * BYTES_PER_BEAT, WRITES * BYTES_PER_BEAT
# The ends of a run may each misplace a frame's bytes, so 2% takes over a hundred frames.
ENOUGH_FRAMES = 120
PLAY = f"30 {READS} {WRITES} 'SurfaceView[{APP}]#1(BLAST Consumer)1'"


@pytest.fixture(scope="module")
def phone(guest, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kgsl") / "build"
    (module,) = image.build_modules(debian.kernel(guest.version), folder, HERE / "kgsl")
    guest.compile(HERE / "programs/game.c")
    guest.run(f"insmod {guest.install(module)} && mkdir -m 700 {HOME} && chown 10123:10123 {HOME}")
    try:
        with perfetto_daemons.running(guest), drawing(guest, "com.example.other", "70 0 0 Other"):
            yield guest
    finally:
        guest.run(f"rm -r {HOME}; rmmod kgsl")


@contextlib.contextmanager
def drawing(guest, name, arguments):
    """It is started through run-as, and is from then on an app from the store."""
    guest.run(f"touch {HOME}/debuggable")
    script = shlex.quote(f"exec -a {name} /share/game {arguments}")
    with guest.popen(f"exec /system/bin/run-as {APP} sh -c {script}") as process:
        assert process.stdout.readline() == "drawing\n", process.stderr.read()
        guest.run(f"rm {HOME}/debuggable")
        yield process


@pytest.fixture
def game(phone):
    with drawing(phone, APP, PLAY):
        yield


@pytest.fixture(autouse=True)
def tracing_is_left_as_it_was(phone, tmp_path, monkeypatch):
    monkeypatch.setitem(phone.environment, "TMPDIR", str(tmp_path))  # for the run that is killed
    before = tracing_state(phone)
    yield
    wait_until(lambda: tracing_state(phone) == before)


@contextlib.contextmanager
def connected(guest):
    with mock.patch.dict(os.environ, guest.environment, clear=True), memtraffic.Phone.connect() as watched:
        yield watched


def tracing_state(guest):
    settings = f"cat {TRACEFS}/tracing_on {TRACEFS}/set_event; ls {TRACES}"
    return guest.run(f"{settings}; grep -l 'sid/[p]erfetto' /proc/[0-9]*/cmdline", check=False).stdout


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(1)


def await_frames(guest, count, process=None):
    """Waits for a recording to begin, and then for that many frames, however slow the guest is."""

    def recording():
        assert process is None or process.poll() is None, process.stderr.read()
        return guest.run("grep -l -e '--[s]top-on-eof' /proc/[0-9]*/cmdline", check=False).stdout

    wait_until(recording)
    trace = f"cat {TRACES}/* | grep -ao 'B|[0-9]*|SurfaceView' | wc -l"
    first = int(guest.run(trace).stdout)
    wait_until(lambda: int(guest.run(trace).stdout) > first + count)


def assert_played(figure, read, written):
    assert figure.per_instance.read.mean == pytest.approx(read, rel=0.02)
    assert figure.per_instance.write.mean == pytest.approx(written, rel=0.02)


def test_an_app_that_is_not_debuggable_gives_its_bytes_per_frame_beside_another(phone, game, start, tmp_path):
    process = start("record", "--app", APP, "--frames", "--skip", "frame=3", "-o", "run.jsonl")
    await_frames(phone, ENOUGH_FRAMES + 80, process)
    process.send_signal(signal.SIGINT)
    _, stderr = process.communicate()
    assert process.returncode == 0 and "the app is not debuggable" in stderr, stderr
    recording = memtraffic.load(tmp_path / "run.jsonl")
    result = recording.result()
    assert [region.name for region in result.regions] == ["frame", "draw"] and not recording.cut_short
    frame = result.region("frame")
    assert frame.count >= ENOUGH_FRAMES and frame.skipped == 3 and not result.warnings
    assert_played(frame.source("adreno"), GPU_READ, GPU_WRITTEN)
    assert frame.source("adreno").doubts.read == ("estimated",)
    assert [source.name for source in result.sources] == ["adreno"]


def test_a_debuggable_app_also_has_its_own_cpu_row_from_the_phone_class(phone, game, tmp_path):
    phone.run(f"touch {HOME}/debuggable")
    with connected(phone) as watched:
        watched.start(0.005, app=APP, frames=True, save=tmp_path / "run.jsonl")
        await_frames(phone, ENOUGH_FRAMES + 80)
    frame = watched.result().region("frame")
    assert_played(frame.source("adreno"), GPU_READ, GPU_WRITTEN)
    assert_played(frame.source("cpu"), READS * BYTES_PER_BUS_ACCESS, WRITES * BYTES_PER_BUS_ACCESS)
    assert memtraffic.load(tmp_path / "run.jsonl").result().region("frame") == frame


def test_a_command_keeps_its_streams_and_its_childs_frames_are_judged(run):
    checks = [
        "--expect",
        f"frame={GPU_READ}",
        "--budget",
        "frame:gpu.read<=60MB",
        "--budget",
        "frame:gpu<1MB",
    ]
    command = ["sh", "-c", f"FRAMES={ENOUGH_FRAMES + 1} /share/game {PLAY}; exit 0"]
    done = run("stat", "--frames", "--json", "-o", "-", *checks, "--", *command, status=123)
    said, _, text = done.stdout.partition("\n")
    result = memtraffic.Result.from_json(json.loads(text))
    assert (said, result.region("frame").count) == ("drawing", ENOUGH_FRAMES)
    (ratio,) = [each.read_ratio for each in result.expectations if each.source == "adreno"]
    assert ratio == pytest.approx(1, rel=0.02)
    assert [budget.passed for budget in result.budgets] == [True, False]
    assert "budget frame:gpu<1MB is broken" in done.stderr


@pytest.mark.parametrize("end", ["killed", "unplugged"])
def test_tracing_stops_however_the_run_ends(phone, game, start, tmp_path, end):
    """The fixture `tracing_is_left_as_it_was` is the judge."""
    process = start("record", "--app", APP, "--frames", "-o", "run.jsonl")
    await_frames(phone, 20, process)
    assert phone.read(f"{TRACEFS}/tracing_on") == "1\n"
    if end == "killed":
        process.kill()
        return
    phone.adb("disconnect", SHELL_SERIAL)
    try:
        _, stderr = process.communicate()
    finally:
        phone.connect(SHELL_SERIAL)
    assert process.returncode == 125 and re.search(
        "lost the connection.* in run.jsonl, without frames", stderr
    )
    assert memtraffic.load(tmp_path / "run.jsonl").result().source("adreno").read_bytes >= GPU_READ


USERS_CONFIG = """
buffers { size_kb: 4096 }
data_sources { config { name: "linux.ftrace" ftrace_config {
    ftrace_events: "ftrace/print" buffer_size_kb: 8 drain_period_ms: 3000
} } }
compression_type: COMPRESSION_TYPE_DEFLATE
duration_ms: 600000
"""


def test_events_that_the_real_kernel_lost_from_a_users_trace_do_not_make_frames_heavier(phone, tmp_path):
    """The buffer of a CPU holds a part of what is written between two reads of it."""
    record = f"FRAMES=200 memtraffic record -I 2 -o /tmp/run.jsonl -- taskset 3 /share/game {PLAY}"
    script = f"""pid=$(perfetto --background-wait --txt -c - -o /tmp/users.pftrace) && {record}
        kill $pid; while grep -q perfetto /proc/$pid/cmdline; do sleep 0.2; done"""
    phone.run(script, input=USERS_CONFIG)
    for name in ("run.jsonl", "users.pftrace"):
        phone.pull(f"/tmp/{name}", tmp_path / name)
    done = made_up.run("report", "run.jsonl", "--trace", "users.pftrace", "--format", "json", cwd=tmp_path)
    frame = memtraffic.Result.from_json(json.loads(done.stdout)).region("frame")
    figure = frame.source("adreno")
    assert 10 < frame.count < 190 and "low" in figure.doubts.read
    assert figure.per_instance.read.median == pytest.approx(GPU_READ, rel=0.02)
    assert figure.read_bytes == pytest.approx(frame.count * GPU_READ, abs=4 * GPU_READ)


def test_a_run_that_cannot_work_is_refused_before_it_begins(phone, run):
    def refusal(*options, status):
        return run("stat", "--frames", *options, status=status).stderr

    assert f"{APP} is not running" in refusal("--app", APP, status=125)
    assert "whose frames" in refusal("-a", status=2)
    assert "cannot take --repeat" in refusal("--repeat", "3", "true", status=2)
    assert "'4M' is ambiguous" in refusal("--app", "com.example.other", "--budget", "frame:gpu<=4M", status=2)
    phone.run("mv /tmp/traced_consumer /tmp/traced_hidden")
    try:
        assert "persist.traced.enable" in refusal("--app", "com.example.other", status=125)
    finally:
        phone.run("mv /tmp/traced_hidden /tmp/traced_consumer")


def test_the_guide_finds_that_a_lighter_setting_halves_the_reads(phone, run, tmp_path):
    """Its commands as they are written, but for a shorter time."""
    blocks = re.findall(r"^```sh\n(.*?)^```", (support.ROOT / "docs/game.md").read_text(), re.M | re.S)
    lines = [
        shlex.split(line.replace("--duration 10", "--duration 2")) for line in "".join(blocks).splitlines()
    ]
    doctor, stat, before, after, diff, budget = lines
    assert "adreno" in run(*doctor[2:]).stdout
    with drawing(phone, APP, PLAY):
        text = run(*stat[2:]).stderr
        assert re.search(r"^ +frame +\d+ .* adreno +~[3-6]\d\.\d MB", text, re.M), text
        run(*before[2:])
    with drawing(phone, APP, PLAY.replace(str(READS), str(READS // 2))):
        run(*after[2:])
        run(*budget[2:], "--csv", "-o", "out.csv")
    (frame,) = [
        row
        for row in csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
        if row["region"] == "frame"
    ]
    assert int(frame["per_instance_read_median"]) == pytest.approx(GPU_READ / 2, rel=0.5)
    (row,) = re.findall(
        r"^ +frame.*adreno.*read.* (-\d+)[.\d]*%", made_up.run(*diff[1:], cwd=tmp_path).stdout, re.M
    )
    assert -70 < int(row) < -30


PRODUCER = """#!/system/bin/sh
trap 'rm /tmp/producing; exit' TERM
touch /tmp/producing
while sleep 0.2; do :; done
"""
# Protobuf messages merge when they are joined, so this adds a data source to those of the real service.
PERFETTO = """#!/system/bin/sh
[ "$1" = --query-raw ] && [ -e /tmp/producing ] && cat /share/producer-state
exec /share/perfetto "$@"
"""
POWERVR = ["GPU memory read bytes per second", "GPU memory write bytes per second"]


@pytest.fixture
def android_15_with_another_gpu(phone, game, tmp_path):
    specs = [{"counter_id": number, "name": name} for number, name in enumerate(POWERVR, 40)]
    source = {"ds_descriptor": {"name": "gpu.counters", "gpu_counter_descriptor": {"specs": specs}}}
    (tmp_path / "producer-state").write_bytes(TracingServiceState(data_sources=[source]).SerializeToString())
    phone.install(tmp_path / "producer-state")
    getprop = '#!/system/bin/sh\n[ "$1" = ro.build.version.sdk ] && echo 35\n'
    for name, script in {"gpu_counter_producer": PRODUCER, "perfetto": PERFETTO, "getprop": getprop}.items():
        phone.run(f"cat >/system/bin/{name} && chmod 755 /system/bin/{name}", input=script)
    phone.run("chmod 600 /dev/kgsl-3d0")
    yield
    phone.run(
        "chmod 666 /dev/kgsl-3d0; cd /system/bin; rm gpu_counter_producer getprop; cp /share/perfetto ."
    )


def test_without_sources_of_ours_the_rows_are_asked_of_perfetto(
    phone, android_15_with_another_gpu, monkeypatch
):
    """Debian has neither producer, so the samples are made up, for what the real service was asked."""
    lay_over = overlay.lay_over

    def with_samples(recording, name, request):
        (asked,) = [
            p.trace_config for p in Trace.FromString(Path(name).read_bytes()).packet if p.trace_config.buffers
        ]
        sources = {source.config.name: source.config for source in asked.data_sources}
        assert sources["gpu.counters"].gpu_counter_config.counter_ids == [40, 41]
        events = [each.raw_event.config for each in sources["linux.perf"].perf_event_config.followers]
        times = range(recording.start_ns // MS - START // MS - 8, recording.end_ns // MS - START // MS + 9, 4)
        counts = [(ms, cpu, 1000 * (ms - times[0]), 10 * (ms - times[0])) for ms in times for cpu in range(8)]
        extra = Packets().gpu(POWERVR, [(ms, 3e9, 1e9) for ms in times]).perf(events, counts, clock=BOOTTIME)
        for packet in extra.trace.packet:
            packet.trusted_packet_sequence_id += 100
        with open(name, "ab") as file:
            file.write(Trace(packet=extra.trace.packet[2:]).SerializeToString())
        lay_over(recording, name, request)

    monkeypatch.setattr(overlay, "lay_over", with_samples)
    with connected(phone) as watched:
        watched.start(app=APP, frames=True, options=["--budget", "frame:gpu<=1TB"])
        await_frames(phone, 5)
    result = watched.result()
    frame = result.region("frame")
    assert frame.source("gpu").read_bytes == pytest.approx(3 * frame.duration_ns, rel=0.001)
    per_ns = 8 * 1000 * BYTES_PER_BUS_ACCESS / MS
    assert frame.source("cpu").read_bytes == pytest.approx(per_ns * frame.duration_ns, rel=0.001)
    assert result.budgets[0].passed and "cpu" not in [entry.name for entry in result.unavailable]
    wait_until(lambda: phone.run("test -e /tmp/producing", check=False).returncode)
