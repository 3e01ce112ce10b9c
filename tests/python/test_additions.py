"""Rows and regions that are added to a recording, in memory and in its file."""

import memtraffic
import pytest
from memtraffic import additions
from memtraffic.lines import SourceLine
from memtraffic.notes import FigureNote
from python.made_up import GPU, MS, SAMPLES, START, bursts


@pytest.fixture(params=["in memory", "saved again"])
def reopened(request, tmp_path):
    def reopen(recording):
        (tmp_path / "again.jsonl").write_bytes(b"".join(additions.file_lines(recording)))
        return memtraffic.load(tmp_path / "again.jsonl")

    return reopen if request.param == "saved again" else lambda recording: recording


def spans(*milliseconds):
    return [(70, 70, START + first * MS, START + last * MS) for first, last in milliseconds]


def test_instances_take_their_bytes_from_the_readings_around_them(tmp_path, reopened):
    recording = memtraffic.load(bursts().end(40, (4000, 400)).save(tmp_path / "run.jsonl"))
    notes = [FigureNote("markers_lost", "the trace overflowed")]
    additions.add_instances(recording, "frame", spans((0, 1), (5, 35), (35, 40), (39, 45)), notes, skip=1)
    additions.add_warning(recording, "trace_short", "it ended early", ["low"])
    result = reopened(recording).result()
    frame = result.region("frame")
    assert (frame.count, frame.skipped, frame.source("cpu").read_bytes) == (3, 1, 3500)
    assert frame.source("cpu").doubts.read == ("low", "estimated")
    assert {note.code for note in frame.source("cpu").notes} == {
        "markers_lost",
        "interpolated",
        "read_failed",
        "instances_overlap",
    }
    assert (result.source("cpu").quality.read, result.warnings[0].doubts) == ("measured", ("low",))


@pytest.mark.parametrize(("first_ms", "read", "quality"), [(-10, 400, "measured"), (20, 200, "lower_bound")])
def test_a_row_is_clipped_to_the_run_and_reaches_its_regions(tmp_path, reopened, first_ms, read, quality):
    recording = memtraffic.load(bursts().save(tmp_path / "run.jsonl"))
    times = [START + first_ms * MS, START + 50 * MS]
    totals = [(0, None, None), (10 * (50 - first_ms), None, None)]
    additions.add_source(recording, SourceLine(id=0, **GPU), times, totals)
    result = reopened(recording).result()
    gpu, token = result.source("mali"), result.region("token").source("mali")
    assert (gpu.read_bytes, gpu.quality.read, gpu.write_bytes) == (read, quality, None)
    assert (token.per_instance.read.max, token.quality.read) == (80, "estimated")
    assert ("low" in token.doubts.read) == (first_ms > 0)


def test_what_was_saved_stays_as_it_was(reopened):
    recording = memtraffic.load(SAMPLES / "recording-1.jsonl")
    saved = recording.result()
    line = SourceLine(id=0, **GPU | {"name": "traced"})
    additions.add_source(recording, line, [recording.start_ns, recording.end_ns], [(0, 0, 0), (8, 1, 9)])
    result = reopened(recording).result()
    assert result.sources[:-1] == saved.sources and result.source("traced").total_bytes == 9
    assert result.region("token").sources[:-1] == saved.region("token").sources
