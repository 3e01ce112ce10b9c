"""`report --trace` on profiles in Chrome's JSON format."""

import gzip
import json
import re
import sys

import memtraffic
import pytest
from memtraffic import MemtrafficError, report
from python.made_up import MS, Lines
from python.made_up_trace import CLOCKS
from sim.simulator import device

from python import made_up

RUNS = [("run", 10, 20), ("op", 10, 10), ("run", 50, 20)]  # name, start and length in ms


@pytest.fixture
def lay(tmp_path, capfd):
    """The recording reads 1000 bytes in its second 10 ms, and 3000 in its seventh."""
    lines = Lines(**CLOCKS)
    for ms in range(10, 101, 10):
        lines.sample(ms, (1000 * (ms > 10) + 3000 * (ms > 60), 0))
    lines.end(100, (4000, 0)).save(tmp_path / "run.jsonl")

    def laid(profile, *options, name="profile.json"):
        (tmp_path / name).write_bytes(profile if isinstance(profile, bytes) else json.dumps(profile).encode())
        words = [tmp_path / "run.jsonl", "--trace", tmp_path / name, "--format", "json", *options]
        assert report.main([*map(str, words)]) == 0
        return memtraffic.Result.from_json(json.loads(capfd.readouterr().out))

    return laid


def events(origin_ns=0, pid=70):
    return [
        {
            "ph": "X",
            "name": name,
            "pid": pid,
            "tid": 1,
            "ts": origin_ns // 1000 + ms * 1000,
            "dur": length * 1000,
        }
        for name, ms, length in RUNS
    ]


def read_by(result):
    return {region.name: (region.count, region.sources[0].read_bytes) for region in result.regions}


RIGHT = {"run": (2, 4000), "op": (1, 1000)}
AS_PYTORCH = {
    "baseTimeNanoseconds": CLOCKS["realtime"] - 5 * 10**15,
    "traceEvents": [
        *events(5 * 10**15),
        {
            "ph": "X",
            "name": "PyTorch Profiler (0)",
            "pid": "Spans",
            "tid": "PyTorch Profiler",
            "ts": 1,
            "dur": 9,
        },
        {"ph": "M", "name": "process_name", "pid": 70, "tid": 0, "args": {"name": "python"}},
        {"ph": "i", "name": "Record Window End", "pid": "", "tid": "", "ts": 5.5, "s": "g"},
    ],
}
CALENDAR = json.dumps(events(CLOCKS["realtime"]))


@pytest.mark.parametrize(
    "profile",
    [
        AS_PYTORCH,
        gzip.compress(json.dumps(AS_PYTORCH).encode()),
        {"traceEvents": events(CLOCKS["monotonic"]) + events(CLOCKS["monotonic"], pid=99)},
        CALENDAR.encode("utf-16"),
        ("\n" + CALENDAR[:-1] + ",\r\n").encode("utf-8-sig"),
        [event | {"pid": "70", "ts": str(event["ts"])} for event in events(CLOCKS["realtime"])],
    ],
    ids=["pytorch", "gzip", "monotonic", "utf-16", "left open", "quoted"],
)
def test_a_profile_is_placed_by_whichever_clock_it_is_on(lay, profile):
    assert read_by(lay(profile)) == RIGHT


def test_begins_and_ends_are_paired_by_thread(lay):
    marks = [("B", 1, 10), ("B", 2, 15), ("E", 1, 20), ("E", 1, 21), ("B", 1, 60), ("E", 1, 70)]
    origin = CLOCKS["realtime"] // 1000
    result = lay(
        [{"ph": ph, "name": "a", "pid": 70, "tid": tid, "ts": origin + ms * 1000} for ph, tid, ms in marks]
    )
    assert read_by(result) == {"a": (2, 4000)} and result.region("a").unfinished == 1


@pytest.mark.parametrize("clock", CLOCKS)
def test_times_from_the_profiles_own_start_need_that_start(lay, clock):
    with pytest.raises(MemtrafficError, match="get_profiling_start_time_ns"):
        lay(events())
    assert read_by(lay(events(-5 * MS), "--trace-start", CLOCKS[clock] + 5 * MS)) == RIGHT
    with pytest.raises(MemtrafficError, match="does not fall in the recording"):
        lay(events(), "--trace-start", CLOCKS[clock] // 1000)


@pytest.mark.parametrize("local_time", ["08-00-00", "13-45-00", "00-00-00"])
def test_onnx_runtimes_file_name_gives_the_start_in_any_time_zone_with_a_doubt(lay, local_time):
    result = lay(events(-MS // 2), name=f"onnxruntime_profile__2027-01-15_{local_time}_000.json")
    assert read_by(result) == RIGHT and "low" in result.region("op").sources[0].doubts.read


def test_an_event_without_a_time_is_not_left_out_in_silence(lay):
    result = lay([*events(CLOCKS["realtime"]), {"ph": "X", "name": "run", "pid": 70, "ts": None}])
    assert read_by(result) == RIGHT and "low" in result.region("run").sources[0].doubts.read


def test_a_profile_of_another_process_is_taken_only_when_asked_for(lay):
    with pytest.raises(
        MemtrafficError, match=r"no sections of the process 70\. The trace has sections of 71"
    ):
        lay(events(CLOCKS["realtime"], pid=71))
    assert read_by(lay(events(CLOCKS["realtime"], pid=71), "--pid", "71")) == RIGHT


@pytest.mark.parametrize(
    ("profile", "cause"),
    [
        (CALENDAR[:-9].encode(), "not a whole profile"),
        (made_up.result([]), "traceEvents"),
        ([{"ph": "X", "pid": 70, "ts": 1e300}], r"\[0\].ts"),
        ([], "no events"),
    ],
    ids=range(4),
)
def test_a_bad_profile_is_refused_with_the_cause(lay, profile, cause):
    with pytest.raises(MemtrafficError, match=cause):
        lay(profile)


INFERENCE = """
import json, time
import numpy, onnxruntime, onnxruntime.datasets

def now():
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)

options = onnxruntime.SessionOptions()
options.enable_profiling = True
session = onnxruntime.InferenceSession(onnxruntime.datasets.get_example("sigmoid.onnx"), options)
runs = []
for _ in range(5):
    time.sleep(0.03)
    before = now()
    session.run(None, {"x": numpy.ones((3, 4, 5), numpy.float32)})
    runs.append((before, now()))
print(json.dumps([session.get_profiling_start_time_ns(), session.end_profiling(), runs]))
"""


@pytest.mark.slow
def test_the_real_onnx_runtimes_profile_gives_its_runs_as_regions(tmp_path):
    """The program's own readings of the boot clock say where each run belongs."""
    program = ["--", sys.executable, "-c", INFERENCE]
    done = device("pixel6", rewrite="page-faults").run("record", "-o", "run.jsonl", *program, cwd=tmp_path)
    assert done.status == 0, done.stderr
    start, profile, runs = json.loads(done.stdout)
    words = ["report", "run.jsonl", "--trace", profile]
    made_up.run(*words, "--trace-start", start, "-o", "both.jsonl", cwd=tmp_path)
    both = memtraffic.load(tmp_path / "both.jsonl")
    instances = list(both.instances("model_run"))
    assert len(instances) == 5
    for instance, (before, after) in zip(instances, runs, strict=True):
        assert before - 5 * MS < instance.start_ns < instance.end_ns < after + 5 * MS
    assert both.result().region("model_run").source("cpu").quality.read == "estimated"
    assert re.search(r"^ *model_run +5 ", made_up.run(*words, cwd=tmp_path).stdout, re.M)


def test_an_event_without_a_duration_is_unfinished_and_not_empty(lay):
    whole = events(CLOCKS["realtime"])
    result = lay([*whole, {key: value for key, value in whole[0].items() if key != "dur"}])
    assert read_by(result) == RIGHT and result.region("run").unfinished == 1


@pytest.mark.parametrize(("gap_us", "mean_holds"), [(20_000, False), (0, True)])
def test_instances_of_few_samples_hide_the_worst_and_with_gaps_the_mean_too(lay, gap_us, mean_holds):
    first = events(CLOCKS["realtime"])[0]
    figure = lay([first, first | {"ts": first["ts"] + first["dur"] + gap_us}]).region("run").sources[0]
    assert "low" in figure.instance_doubts("read")
    assert ("low" not in figure.instance_doubts("read", shared_once=True)) == mean_holds
