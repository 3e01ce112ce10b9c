"""The qprof-npu and qprof-gpu sources, with the real helper built against a stand-in for the SDK."""

import shutil
import subprocess
from pathlib import Path

import pytest
import support
from sim.simulator import device, play, player
from sim.simulator.drivers.qprof import METRICS, OFFERS
from sim.simulator.drivers.tracefs import now_ns
from sim.simulator.runs import wait_until

READ, WRITE = 800_000_000, 160_000_000
NPU = ("stat", "--json", "--source", "npu")
PAUSE = player("print ready", "stdin")


def work(engine="npu", tail_ms=0):
    """80 ms of traffic, more than one sample away from both ends of the run."""
    burst = f"play engine={engine} read={READ} write={WRITE} ns=80000000"
    return player("sleep 60", burst, f"sleep {140 + tail_ms}")


def phone_with(layout=1, name="vm", kgsl=None, **options):
    phone = device(name, drivers={"kgsl": kgsl, "qprof": options})
    phone.environment["MEMTRAFFIC_QPROF_HELPER"] = support.program(f"qprof_helper_{layout}")
    return phone, phone.drivers["qprof"]


def assert_right(result, name="qprof-npu"):
    row = result.source(name)
    assert row["read_bytes"] == pytest.approx(READ, rel=1e-3)
    assert row["write_bytes"] == pytest.approx(WRITE, rel=1e-3)
    assert set(row["quality"].values()) == {"estimated"}


def wait_for_a_batch(phone):
    began = now_ns()
    phone.wait_until(lambda: phone.drivers["qprof"].sent_until_ns > began)


@pytest.mark.parametrize("layout", [1, 2])
@pytest.mark.parametrize("value_type", ["double", "float", "uint32", "uint64"])
def test_every_sample_is_integrated_whatever_the_sdks_layout(layout, value_type):
    phone, profiler = phone_with(layout, value_type=value_type, final_flush=layout == 2)
    result = phone.run(*NPU, "--", *work())
    assert_right(result)
    assert result.stdout == "" and result.source("qprof-npu")["point"] == "npu_bus"
    assert profiler.requests[-2:] == ["stop profiler:nsp-dsp-metrics", "destroy 0"]


def test_the_last_batch_is_waited_for():
    phone, _ = phone_with(delay_ms=200)
    assert_right(phone.run(*NPU, "--", *work()))


@pytest.mark.slow
@pytest.mark.parametrize(("clock", "recognised"), [("wall_ms", True), ("ticks", False), ("none", False)])
def test_time_stamps_of_any_kind_will_do(clock, recognised):
    phone, _ = phone_with(clock=clock)
    run = phone.start(*NPU, "--", *PAUSE).wait_for("ready")
    wait_for_a_batch(phone)
    phone.play(READ, WRITE, engine="npu", ns=80_000_000)
    for _ in range(4):
        wait_for_a_batch(phone)
    result = run.wait()
    assert result.source("qprof-npu")["read_bytes"] == pytest.approx(READ, rel=0.02)
    assert ("timed_by_arrival" not in result.note_codes("qprof-npu")) == recognised


@pytest.mark.slow
def test_no_rate_is_carried_on_when_the_npu_falls_silent():
    phone, _ = phone_with(silent_when_idle=True)
    assert_right(phone.run(*NPU, "--", *work(tail_ms=300)))


def test_a_sample_that_is_sent_again_counts_once():
    phone, _ = phone_with(tamper=lambda samples: samples.extend(samples[:]))
    assert_right(phone.run(*NPU, "--", *work()))


@pytest.mark.parametrize("value", [370000, -5, float("nan")])
def test_an_impossible_rate_is_left_out_and_noted(value):
    def spoil(samples):
        for sample in samples:
            sample[2] = sample[2] or value

    phone, _ = phone_with(tamper=spoil)
    result = phone.run(*NPU, "--", *work())
    assert_right(result)
    assert "absurd_count" in result.note_codes("qprof-npu")


def test_a_first_start_that_fails_is_tried_again():
    phone, _ = phone_with(failed_starts=1)
    assert_right(phone.run(*NPU, "--", *work()))


def test_the_npu_is_found_under_its_other_name_and_more_cores_are_noted():
    periods = OFFERS["nsp-dsp-metrics"]
    phone, _ = phone_with(offers={"cdsp-dsp-metrics": periods, "nsp1-dsp-metrics": periods})
    result = phone.run(*NPU, "--", *work())
    assert_right(result)
    assert "cores_missing" in result.note_codes("qprof-npu")


def test_a_direction_that_is_never_sent_has_no_figure():
    phone, _ = phone_with(metrics={metric: METRICS[metric] for metric in (4141, 4144)})
    row = phone.run(*NPU, "--", *work()).source("qprof-npu")
    assert row["read_bytes"] == pytest.approx(READ, rel=1e-3)
    assert row["write_bytes"] is None and row["total_bytes"] is None


# Six rates, with made-up ids for the 64-byte ones: the real ids are not public.
SIX = {
    9001: ("npu", "read", 1e6, 0.05),
    4141: ("npu", "read", 1e6, 0.1),
    4144: ("npu", "read", 1e6, 0.85),
    9002: ("npu", "write", 1e6, 0.25),
    4142: ("npu", "write", 1e6, 0.5),
    4143: ("npu", "write", 1e6, 0.25),
}
MORE = {"MEMTRAFFIC_QPROF_NPU_READS": "9001", "MEMTRAFFIC_QPROF_NPU_WRITES": " 9002, 4142 "}


class TestTransferSizes:
    def test_they_add_up_to_one_read_and_one_write_figure(self):
        phone, _ = phone_with(metrics=SIX)
        result = phone.run(*NPU, "--", *work(), env=MORE)
        assert_right(result)
        assert "derived from rates sampled every 10 ms" in str(result.source("qprof-npu")["notes"])

    def test_they_add_up_for_each_token_too(self):
        phone, _ = phone_with(metrics=SIX)
        each = ["mark token", "sleep 15", f"npu {READ} {WRITE} -1 10000000", "sleep 25"]
        script = [support.program("marked"), "repeat 6", *each, "done", "end token"]
        result = phone.run(*NPU, "--", *script, env=MORE)
        (token,) = [region for region in result.json["regions"] if region["name"] == "token"]
        row = token["sources"][0]
        assert token["count"] == 6 and row["quality"]["read"] == "estimated"
        assert (row["read_bytes"], row["write_bytes"]) == pytest.approx((6 * READ, 6 * WRITE), rel=1e-3)
        assert (row["median_bytes"], row["max_bytes"]) == pytest.approx((READ + WRITE,) * 2, rel=0.02)

    def test_those_that_are_left_out_are_owned_up_to(self):
        phone, _ = phone_with(metrics=SIX)
        result = phone.run(*NPU, "--", *work())
        assert result.source("qprof-npu")["read_bytes"] == pytest.approx(0.95 * READ, rel=1e-3)
        assert "small_requests" in result.note_codes("qprof-npu")

    @pytest.mark.parametrize(
        ("text", "words"), [("9001;9002", "not a metric's id"), ("4142", "other direction")]
    )
    def test_a_bad_list_is_refused(self, text, words):
        phone, _ = phone_with()
        result = phone.run(*NPU, "--", *work(), env={"MEMTRAFFIC_QPROF_NPU_READS": text})
        assert result.status in (2, 125) and words in result.stderr


class TestGpu:
    GPU = ("stat", "--json", "--source", "gpu")

    def test_it_stands_in_while_the_counters_are_locked(self):
        phone, _ = phone_with(kgsl={"switch": 0})
        assert_right(phone.run(*self.GPU, "--", *work("gpu")), "qprof-gpu")

    def test_it_is_not_started_when_the_counters_work(self):
        phone, profiler = phone_with(kgsl={})
        result = phone.run(*self.GPU, "--", *play(READ, engine="gpu"))
        assert [row["name"] for row in result.json["sources"]] == ["adreno"] and profiler.requests == []

    def test_a_sum_is_never_split(self):
        phone, _ = phone_with(offers={"apps-proc-ddr-metrics": OFFERS["apps-proc-ddr-metrics"]})
        row = phone.run(*self.GPU, "--", *work("gpu")).source("qprof-gpu")
        assert (row["read_bytes"], row["write_bytes"]) == (None, None)
        assert row["total_bytes"] == pytest.approx(READ + WRITE, rel=1e-3)


class TestTrouble:
    """It costs that source alone."""

    BOTH = ("stat", "--json", "--source", "adreno,qprof-npu", "--", *play(READ, engine="gpu"))

    @pytest.mark.parametrize(
        ("options", "words"),
        [
            ({"offers": {}}, "lists no capabilities"),
            ({"offers": {"apps-proc-cpu-metrics": (50, 200, 200, 1000)}}, "does not offer profiler:nsp-dsp"),
            ({"failed_starts": 99}, "cannot start profiler:nsp-dsp-metrics (code 1): the DSP is not ready"),
            ({"trouble": {"initialize": "crash"}}, "died of signal 9"),
            pytest.param({"trouble": {"start": "hang"}}, "did not start within", marks=pytest.mark.slow),
        ],
    )
    def test_a_profiler_that_does_not_start(self, options, words):
        phone, _ = phone_with(kgsl={}, **options)
        result = phone.run(*self.BOTH)
        assert result.status == 0 and result.source("adreno")["read_bytes"] == READ
        assert words in result.unavailable("qprof-npu")["reason"]

    @pytest.mark.parametrize(
        ("script", "words"),
        [
            ("echo 'CANNOT LINK EXECUTABLE: library not found' >&2; exit 1", "status 1: CANNOT LINK"),
            ("echo memtraffic-qprof 2; sleep 1", "another version"),
            ("echo memtraffic-qprof 1; echo started profiler:other 10 200", "unasked"),
            ("echo memtraffic-qprof 1; echo started profiler:nsp-dsp-metrics 0 0", "status 0"),
        ],
    )
    def test_a_helper_that_is_broken(self, script, words):
        phone = device("vm", drivers={"kgsl": {}}, executables={"memtraffic-qprof": script})
        result = phone.run(*self.BOTH)
        assert result.status == 0 and words in result.unavailable("qprof-npu")["reason"]

    @pytest.mark.parametrize("trouble", ["crash", pytest.param("hang", marks=pytest.mark.slow)])
    def test_a_profiler_that_delivers_nothing_gives_no_figure(self, trouble):
        phone, profiler = phone_with(kgsl={})
        profiler.tamper = lambda samples: (samples.clear(), profiler.trouble.update(stream=trouble))
        result = phone.run(*self.BOTH)
        assert result.source("adreno")["read_bytes"] == READ
        assert result.source("qprof-npu")["total_bytes"] is None

    def test_a_crash_keeps_what_came_before(self):
        phone, profiler = phone_with()
        run = phone.start(*NPU, "--", *PAUSE).wait_for("ready")
        wait_for_a_batch(phone)
        phone.play(READ, WRITE, engine="npu", ns=1000)
        for _ in range(2):
            wait_for_a_batch(phone)
        profiler.trouble["stream"] = "crash"
        result = run.wait()
        assert_right(result)
        assert "helper_died" in result.note_codes("qprof-npu")

    @pytest.mark.slow
    @pytest.mark.parametrize("killed", [False, True])
    def test_a_helper_that_hangs_at_the_end_outlives_nothing(self, killed):
        phone, _ = phone_with(trouble={"stop": "hang"})
        run = phone.start(*NPU, "--", *PAUSE).wait_for("ready")
        (helper,) = {task.pid for task in phone.tasks if "qprof_helper" in task.program}
        if killed:
            run.kill()
        assert run.wait().status == (-9 if killed else 0)
        wait_until(lambda: not Path(f"/proc/{helper}/fd/0").exists())


class TestFindingTheHelper:
    def test_doctor_explains_what_it_needs(self):
        fix = device("vm", drivers={"kgsl": {}}).run("doctor", "--json").unavailable("qprof-npu")["fix"]
        for needed in (
            "QPROF_HOME",
            "libQualcommProfilerApi.so",
            "LD_LIBRARY_PATH",
            "QMONITOR_BACKEND_LIB_PATH",
        ):
            assert needed in fix

    def test_it_is_not_looked_for_on_other_machines(self):
        result = device("pixel6").run("stat", "--", *play(1e6), trace=True)
        assert result.calls and not [call for call in result.calls if "memtraffic-qprof" in call.subject]

    def test_beside_the_program(self, tmp_path):
        program = shutil.copy(support.MEMTRAFFIC, tmp_path)
        shutil.copy(support.program("qprof_helper_1"), tmp_path / "memtraffic-qprof")
        assert_right(device("vm", drivers={"qprof": {}}).run_program(program, *NPU, "--", *work()))

    def test_a_variable_that_names_nothing_is_reported(self):
        result = device("vm").run(*NPU, "--", *work(), env={"MEMTRAFFIC_QPROF_HELPER": "/nowhere/helper"})
        assert "cannot run /nowhere/helper (MEMTRAFFIC_QPROF_HELPER)" in result.stderr

    @pytest.mark.slow
    def test_cmake_builds_it_when_given_an_sdk(self, tmp_path):
        sdk = [f"-DQPROF_HOME={support.ROOT}/tests/sim/qprof_sdk"]
        sdk += [f"-DQPROF_LIBRARY={support.program('libqprof_stand_in_1.so')}"]
        for command in (
            ["-S", support.ROOT, "-B", tmp_path, *sdk],
            ["--build", tmp_path, "-t", "memtraffic-qprof"],
        ):
            subprocess.run([support.tool("cmake"), *command], check=True, capture_output=True)
        assert (tmp_path / "memtraffic-qprof").is_file()
