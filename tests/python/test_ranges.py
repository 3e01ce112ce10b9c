"""Results that are worked out from a recording's lines."""

import itertools
import random
import sys

import memtraffic
import pytest
from memtraffic.result import Statistics
from python.made_up import CPU, GPU, MEASURED, MS, START, Lines, bursts, figure


@pytest.fixture
def summarize(tmp_path):
    def between(lines, *milliseconds):
        recording = memtraffic.load(lines.save(tmp_path / "run.jsonl"))
        return recording.result(*(START + round(ms * MS) for ms in milliseconds))

    return between


def codes(notes):
    return [note.code for note in notes]


@pytest.mark.parametrize(
    ("start", "end", "read", "quality"),
    [
        (0, 10, 1000, "measured"),
        (10, 30, 0, "measured"),
        (15, 40, 3000, "measured"),  # nothing moved around that edge, so nothing is guessed
        (5, 30, 500, "estimated"),
        (32, 33, 300, "estimated"),
        (30, 999, 3000, "measured"),
    ],
)
def test_a_range_is_exact_only_between_readings(summarize, start, end, read, quality):
    cpu = summarize(bursts(), start, end).source("cpu")
    assert (cpu.read_bytes, cpu.quality.read) == (read, quality)
    assert ("interpolated" in codes(cpu.notes)) == (quality == "estimated")


def test_neighbouring_ranges_add_up_exactly(summarize):
    edges = [0, *sorted(n / 1000 for n in random.Random(1).sample(range(1, 40_000), 30)), 40]
    parts = [summarize(bursts(), start, end).source("cpu") for start, end in itertools.pairwise(edges)]
    assert sum(part.total_bytes for part in parts) == 4400
    assert all(part.read_bytes + part.write_bytes == part.total_bytes for part in parts)


def test_a_range_outside_the_recording_is_refused(summarize):
    with pytest.raises(memtraffic.MemtrafficError, match=r"lasts 40\.0 ms"):
        summarize(bursts(), 41, 50)


def test_a_range_leaves_out_instances_that_cross_its_edge_and_says_so(summarize):
    result = summarize(bursts().end(40, (4000, 400)), 5, 40)
    assert (result.region("token").count, result.region("token").source("cpu").read_bytes) == (1, 3000)
    assert codes(result.warnings) == ["regions_cut"]
    assert (result.range.from_ns, result.duration_ns, result.exit_status) == (5 * MS, 35 * MS, 0)


def test_a_late_source_of_a_cut_recording_is_a_lower_bound_or_unknown(summarize):
    lines = Lines(CPU, GPU).sample(10, (1, 1), (50, 5)).sample(20, (2, 2), None).sample(30, (3, 3), None)
    result = summarize(lines)
    assert (result.exit_status, codes(result.warnings)) == (None, ["cut_short"])
    assert (result.source("cpu").quality.read, result.source("mali").quality.read) == (
        "measured",
        "lower_bound",
    )
    assert summarize(lines, 20, 30).source("mali").total_bytes is None


def test_a_source_found_faulty_later_has_no_figures_earlier(summarize):
    lines = bursts().add("quality", t=START, source=0, quality=MEASURED | {"read": "unavailable"}, notes=[])
    result = summarize(lines, 0, 10)
    assert (result.source("cpu").read_bytes, result.source("cpu").write_bytes) == (None, 100)
    assert result.region("token").source("cpu").read_bytes is None


def test_a_model_is_not_spread_over_time(summarize):
    lines = Lines(CPU | {"point": "model"}, quality=dict.fromkeys(MEASURED, "modelled")).sample(40, (80, 8))
    assert summarize(lines).source("cpu").read_bytes == 80
    assert summarize(lines, 0, 20).source("cpu").read_bytes is None


def test_overlapping_instances_count_shared_bytes_and_time_once(summarize):
    lines = Lines().sample(40, (900, 0)).region("work", 0, 20, (0, 0), (500, 0))
    lines.region("work", 10, 30, (300, 0), (400, 0), tid=71).region("work", 12, 14, (350, 0), (10, 0), tid=72)
    region = summarize(lines).region("work")
    cpu = region.source("cpu")
    assert (region.count, region.duration_ns, cpu.read_bytes) == (3, 30 * MS, 700)
    assert (cpu.median_bytes, cpu.p95_bytes, cpu.max_bytes) == (400, 500, 500)


def test_an_unread_instance_is_not_taken_for_zero(summarize):
    reads_only = (
        Lines().sample(9, (5, None)).region("a", 1, 2, (0, None), (5, None)).region("a", 3, 4, None, None)
    )
    assert summarize(reads_only).region("a").source("cpu").quality.read == "lower_bound"
    cpu = summarize(bursts().region("token", 39, 40, None, None)).region("token").source("cpu")
    assert (cpu.total_bytes, cpu.quality.total, cpu.median_bytes) == (4400, "lower_bound", 1100)


@pytest.mark.parametrize(
    ("timing", "quality"),
    [
        ({"resolution_ns": MS}, "measured"),
        ({"resolution_ns": 2 * MS}, "estimated"),
        ({"late": True}, "estimated"),
    ],
)
def test_a_slow_source_estimates_regions(summarize, timing, quality):
    lines = Lines(CPU | timing).sample(20, (5, 5)).region("token", 1, 11, (0, 0), (1, 1))
    assert summarize(lines).region("token").source("cpu").quality.total == quality


def test_scaled_instances_in_a_row_all_count(summarize):
    lines = Lines().sample(40, (400, 0)).region("token", 0, 20, (0, 0), (200, 0))
    lines.region("token", 20, 40, (100, 0), (200, 0))  # the counter ran half the time
    assert summarize(lines).region("token").source("cpu").read_bytes == 400


@pytest.mark.parametrize(
    ("code", "quality"),
    [("markers_lost", "lower_bound"), ("multiplexed", "estimated"), ("read_failed", "measured")],
)
def test_a_range_keeps_the_flaws_of_a_region_that_it_cannot_place(summarize, code, quality):
    lines = bursts().end(40, (4000, 400))
    whole = figure(4000, 400) | dict.fromkeys(["median_bytes", "p95_bytes", "max_bytes"], 1100)
    whole |= {"name": "cpu", "notes": [{"code": code, "text": ""}]}
    region = {"name": "token", "count": 2, "unfinished": 0, "duration_ns": 16 * MS, "sources": [whole]}
    lines.lines[-1]["result"]["regions"] = [region]
    cpu = summarize(lines, 0, 10).region("token").source("cpu")
    assert (cpu.read_bytes, cpu.quality.read) == (1000, quality)
    assert codes(cpu.notes) == ([] if quality == "measured" else [code])


@pytest.mark.parametrize(("last_total", "quality"), [(4000, "measured"), (9000, "lower_bound")])
def test_readings_that_end_before_the_run_does_are_a_bound(summarize, last_total, quality):
    cpu = summarize(bursts().end(90, (last_total, 400)), 10).source("cpu")
    assert (cpu.read_bytes, cpu.quality.read) == (3000, quality)
    assert summarize(bursts().end(90, (last_total, 400)), 10, 40).source("cpu").quality.read == "measured"


def test_a_file_that_lacks_instances_of_its_result_gives_a_bound(summarize):
    lines = bursts().end(40, (4000, 400))
    whole = {"name": "cpu", **figure(4000, 400), **dict.fromkeys(["median_bytes", "p95_bytes", "max_bytes"])}
    region = {"name": "token", "count": 3, "unfinished": 0, "duration_ns": 1, "sources": [whole]}
    lines.lines[-1]["result"]["regions"] = [region]
    assert summarize(lines, 0, 39).region("token").source("cpu").doubts.read == ("low",)


@pytest.mark.parametrize(
    ("start", "end", "doubts"),
    [(0, 10, ()), (30, 40, ()), (10, 20, ("low",)), (0, 40, ("low",)), (25, 30, ("low",))],
)
def test_a_range_has_only_its_own_incidents(summarize, start, end, doubts):
    lines = bursts().noted(cpu_offline=True).incident("cpu_offline", 10, 22)
    cpu = summarize(lines, start, end).source("cpu")
    assert (cpu.doubts.read, codes(cpu.notes)) == (doubts, ["cpu_offline"] * len(doubts))


@pytest.mark.parametrize(
    "lines",
    [
        bursts().noted(user_mode_only=False),
        bursts().noted(cpu_offline=True),
        bursts().incident("cpu_offline", 0, 10),
        bursts().noted(user_mode_only=False, cpu_offline=True).incident("cpu_offline", 30, 40),
    ],
    ids=["standing", "cut before its times", "cut before its note", "standing beside passing"],
)
def test_a_loss_that_cannot_be_ruled_out_marks_the_range(summarize, lines):
    assert summarize(lines, 0, 10).source("cpu").quality.read == "lower_bound"


@pytest.mark.parametrize("instance_notes", [True, False])
def test_a_region_has_the_incidents_of_its_own_instances(tmp_path, instance_notes):
    lines = bursts(instance_notes=instance_notes).noted(cpu_offline=True).incident("cpu_offline", 10, 20)
    lines.region("load", 11, 19, (0, 0), (0, 0), notes=[["cpu_offline"]]).region(
        "load", 21, 29, (0, 0), (0, 0)
    )
    recording = memtraffic.load(lines.save(tmp_path / "run.jsonl"))
    others = "measured" if instance_notes else "lower_bound"
    assert [region.sources[0].quality.read for region in recording.result().regions] == [
        others,
        "lower_bound",
    ]
    assert [row["read_quality"] for row in recording.region_rows()] == [others, others, "lower_bound", others]
    assert [row["read_quality"] == "measured" for row in recording.rows()] == [True, False, True, True]


def test_markers_that_were_lost_mark_the_regions_of_a_cut_recording(summarize):
    result = summarize(bursts().add("warning", t=START, code="markers_lost", text="a worker", doubts=[]))
    assert (result.source("cpu").doubts.read, result.region("token").source("cpu").doubts.read) == (
        (),
        ("low",),
    )
    assert [(one.code, one.doubts) for one in result.warnings] == [
        ("cut_short", ("low",)),
        ("markers_lost", ()),
    ]


def test_an_instance_has_its_own_bytes_where_the_sum_counts_them_once(summarize):
    lines = Lines().sample(40, (900, 0)).region("work", 0, 20, (0, 0), (500, 20))
    region = summarize(lines.region("work", 10, 40, (100, 0), (700, 0), tid=71)).region("work")
    cpu = region.source("cpu")
    assert (cpu.read_bytes, cpu.per_instance.read, cpu.per_instance.write.max) == (
        800,
        Statistics(600, 500, 700, 700),
        20,
    )
    assert (region.time.mean_ns, region.time.max_ns) == (25 * MS, 30 * MS)


def test_regions_have_counts_and_times_with_no_source_and_warm_up_is_apart(summarize):
    lines = Lines()
    lines.sources, lines.lines = [], lines.lines[:1]
    lines.add("skipped", name="token", pid=70, tid=70, t0=START, t1=START + MS)
    lines.region("token", 2, 5, None, None).sample(9)
    region = summarize(lines).region("token")
    assert (region.count, region.skipped, region.time.mean_ns, region.sources) == (1, 1, 3 * MS, [])
    assert summarize(lines, 2, 9).region("token").skipped == 0


def test_raw_events_are_counted_in_a_range_and_in_its_regions(summarize):
    lines = Lines().add("event", id=0, name="r19", source="cpu", cpus=[0], tid=None, unit=None, kind="total")
    for ms, count in ((10, 70), (20, None), (30, 100), (40, 400)):
        lines.add("sample", t=START + ms * MS, v=[[0, 0, 0]], e=[count])
    lines.region("token", 1, 9, (0, 0), (0, 0), events=[60]).region(
        "token", 31, 39, (0, 0), (0, 0), events=[250]
    )
    result = summarize(lines, 10, 40)
    assert (result.events[0].value, result.region("token").events[0].value) == (330, 250)


def test_work_grows_in_step_with_the_names_and_their_unfinished_instances(tmp_path):
    def calls_for(count):
        lines = bursts()
        for number in range(count):
            lines.add("unfinished", name=f"layer {number}", pid=70, tid=number, t0=START + 5 * MS)
        recording, steps = memtraffic.load(lines.save(tmp_path / "run.jsonl")), itertools.count()
        sys.setprofile(lambda *_: next(steps))
        try:
            assert len(recording.result(START + MS).regions) == count + 1
        finally:
            sys.setprofile(None)
        return next(steps)

    assert calls_for(400) < 11 * calls_for(40)
