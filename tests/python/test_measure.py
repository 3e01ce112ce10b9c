"""`measure`, `region` and `mark`, inside a Python program on a simulated phone."""

import json
import sys
from pathlib import Path

import memtraffic
import pytest
from sim.simulator import device

PROGRAM = [sys.executable, str(Path(__file__).with_name("marked_program.py"))]
MB = 1_000_000


def check_regions(result):
    load, token = result.region("load"), result.region("token")
    assert (load.count, load.source("cpu").write_bytes) == (1, 8 * MB)
    assert (token.count, token.source("cpu").read_bytes, token.source("cpu").max_bytes) == (3, 9 * MB, 6 * MB)
    assert (token.source("cpu").per_instance.read.mean, token.time.median_ns) == (3 * MB, token.median_ns)
    assert result.region("=decode, <é>").source("cpu").total_bytes == 9 * MB


@pytest.mark.slow
def test_a_block_counts_only_what_happens_in_it():
    printed = json.loads(device("pixel6", clean_evictions=False).run_program(*PROGRAM, "itself").stdout)
    result = memtraffic.Result.from_json(printed["result"])
    cpu = result.source("cpu")
    assert (printed["so_far"], cpu.read_bytes, cpu.write_bytes) == (2 * MB, 12 * MB, 8 * MB)
    assert (cpu.point, cpu.quality.read, cpu.quality.write) == ("core_bus", "measured", "upper_bound")
    assert (cpu.doubts.read, cpu.doubts.write) == ((), ("high",))
    assert "clean_evictions" in [note.code for note in cpu.notes]
    assert "12.0 MB" in printed["text"] and "stray" in printed["stray"]
    check_regions(result)


@pytest.mark.slow
def test_regions_report_to_stat():
    check_regions(
        memtraffic.Result.from_json(
            device("pixel6", clean_evictions=False).run("stat", "--json", "--", *PROGRAM).json
        )
    )


@pytest.mark.slow
def test_measuring_does_not_break_a_program_that_runs_unmeasured():
    done = device("pixel6").run_program(*PROGRAM, "awkward")
    assert (done.status, done.stderr) == (0, "")
    (region,) = memtraffic.Result.from_json(json.loads(done.stdout)).regions
    assert (region.name, region.count, region.unfinished) == ("descend", 64, 0)
    assert (region.source("cpu").read_bytes, region.source("cpu").quality.read) == (MB, "lower_bound")
    assert "markers_lost" in [note.code for note in region.source("cpu").notes]


def test_with_no_source_regions_still_have_counts_and_times():
    with memtraffic.measure("none") as measurement:
        for _ in range(3):
            with memtraffic.region("step"):
                pass
    (step,) = measurement.result.regions
    assert (step.count, step.sources, measurement.result.sources) == (3, [], [])
    assert 0 < step.time.max_ns <= step.duration_ns <= measurement.result.duration_ns


def test_markers_do_nothing_when_nobody_measures():
    @memtraffic.region("twice")
    def twice(number):
        """Doubles it."""
        return 2 * number

    assert (twice(4), twice.__doc__) == (8, "Doubles it.")


def test_misuse_is_named():
    async def later():
        pass

    with pytest.raises(TypeError, match="needs a name"):
        memtraffic.region(later)
    with pytest.raises(TypeError, match="would miss it"):
        memtraffic.region("later")(later)
    with pytest.raises(ValueError, match="NUL"):
        memtraffic.mark("a\0b")
    with pytest.raises(memtraffic.MemtrafficError, match="nothing was measured"):
        memtraffic.measure()["cpu"]
    with pytest.raises(memtraffic.MemtrafficError, match="quantum"), memtraffic.measure("quantum"):
        pass
