"""Results that are worked out from a recording's lines."""

import random
from itertools import pairwise

import memtraffic
import pytest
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
    parts = [summarize(bursts(), start, end).source("cpu") for start, end in pairwise(edges)]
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
